"""The recipes, by name."""

from pkgutil import resolve_name

from gtfsbench.errors import Mismatch
from gtfsbench.modes.ps.recipe import Recipe, RecipeOptions

# Each is imported when it is chosen, to keep start-up short.
RECIPES = {
    "assisted": "assisted:AssistedRecipe",
    "paper": "paper:PaperRecipe",
}


def open_recipe(options: RecipeOptions) -> Recipe:
    """The recipe that the options name."""
    if options.name not in RECIPES:
        raise Mismatch(f"--mode ps has no recipe '{options.name}'. Choose from: {', '.join(RECIPES)}.")
    recipe: Recipe = resolve_name(f"{__package__}.{RECIPES[options.name]}")(options)
    return recipe
