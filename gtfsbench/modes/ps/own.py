"""Read a recipe file for program synthesis."""

from functools import partial

from gtfsbench.modes import recipe_files

read_recipe = partial(recipe_files.read_recipe, mode="ps")
