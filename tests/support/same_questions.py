"""Compare lists of questions exactly."""


def same(one, other):
    """Equality that tells 1 from true and from 1.0, and sees the order of options."""
    return [q.model_dump_json() for q in one] == [q.model_dump_json() for q in other]
