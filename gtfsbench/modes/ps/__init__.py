"""Program synthesis: the recipes, and the parts of their prompts."""
