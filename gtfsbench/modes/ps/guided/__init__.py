"""The recipe `guided`, which the embedded model is trained for."""


def default_recipe(model: str) -> str:
    """Return the recipe that the model of this name uses unless the user chooses one."""
    return "guided" if model.partition(":")[0] == "embedded" else "assisted"
