"""Write times of day."""


def clock_text(seconds: float) -> str:
    """Format seconds as HH:MM:SS. The hours may pass 24."""
    minutes, second = divmod(round(seconds), 60)
    return f"{minutes // 60:02}:{minutes % 60:02}:{second:02}"
