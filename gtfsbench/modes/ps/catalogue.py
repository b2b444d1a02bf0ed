"""The recipes, by name."""

from pathlib import Path
from pkgutil import resolve_name

from gtfsbench.errors import Mismatch
from gtfsbench.modes.ps.recipe import Recipe, RecipeOptions
from gtfsbench.modes.recipe_files import is_recipe_file, read_recipe

# Each is imported when it is chosen, to keep start-up short.
RECIPES = {
    "agent": "agent:AgentRecipe",
    "assisted": "assisted:AssistedRecipe",
    "guided": "guided.recipe:GuidedRecipe",
    "paper": "paper:PaperRecipe",
}


def open_recipe(options: RecipeOptions) -> Recipe:
    """Open the recipe that the options name: a built-in one, or a user's TOML file."""
    name, prompts = options.name, None
    if is_recipe_file(name):
        name, prompts = read_recipe(Path(name), "ps")
    if name not in RECIPES:
        raise Mismatch(f"--mode ps has no recipe '{name}'. Choose from: {', '.join(RECIPES)}, or FILE.toml.")
    recipe: Recipe = resolve_name(f"{__package__}.{RECIPES[name]}")(options, *([prompts] if prompts else []))
    return recipe
