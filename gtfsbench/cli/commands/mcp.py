"""`gtfsbench mcp`."""

import signal

from gtfsbench.cli.options import Backend, EncodingOption, FeedArgument, Timeout, With
from gtfsbench.errors import import_extra
from gtfsbench.terminal import notice


def command(
    feed: FeedArgument = None,
    with_files: With = None,
    sandbox: Backend = "auto",
    timeout: Timeout = 10.0,
    encoding: EncodingOption = None,
) -> None:
    """Serve a feed to your own assistant as an MCP server. It uses stdin and stdout."""
    import_extra("mcp.server.mcpserver", "mcp")
    from gtfsbench.ask.conversation import Conversation
    from gtfsbench.execute.sandbox import open_sandbox
    from gtfsbench.feed.loading.load import load_feed
    from gtfsbench.feed.own_data import with_tables
    from gtfsbench.integrations.mcp import build_server

    published = load_feed(feed, encoding=encoding)
    loaded = with_tables(published, with_files)
    with open_sandbox(sandbox) as box:
        box.warm("sql", loaded)
        # The SDK cannot stop waiting for its input, so Ctrl-C ends the process at once. The workers end with it.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        notice(f"Serving {loaded.source} to an MCP client on stdin and stdout, with the {box.backend} sandbox.")
        # Notices about the user's own tables quote their cells, so they go to the user and not to the assistant.
        for text in loaded.notices:
            if text not in published.notices:
                notice(text)
        build_server(Conversation(loaded, box, timeout=timeout), published.notices).run("stdio")
