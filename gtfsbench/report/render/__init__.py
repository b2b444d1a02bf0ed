"""Reports as HTML, Markdown, LaTeX, CSV and charts."""
