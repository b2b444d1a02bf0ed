"""What writes a query where no call fits: `assisted`, with a card a third as long."""

from gtfsbench.feed.loaded import LoadedFeed
from gtfsbench.feed.views.catalogue import VIEWS
from gtfsbench.grounding.index import FeedIndex
from gtfsbench.modes.prompts import filled, read_prompts
from gtfsbench.modes.ps.assisted import AssistedRecipe
from gtfsbench.modes.ps.card import feed_card
from gtfsbench.modes.ps.guided.catalogue import declared
from gtfsbench.modes.ps.recipe import RecipeOptions


def fallback_recipe(feed: LoadedFeed, shots: int | None) -> AssistedRecipe:
    """A CPU takes minutes to read the whole card. This one has the main views, and leaves macros to the examples."""
    short = declared("prompt")["card"]
    views = "\n".join(view.signature for view in VIEWS if view.name in short["views"])
    card = filled(short["text"], views=views, tables=feed_card(FeedIndex(feed), views=False))
    system = filled(read_prompts("ps", "assisted")["sql"], card=card)
    return AssistedRecipe(RecipeOptions("guided", feed, shots=shots, without=("card",)), {"sql": system})
