"""The transit views and macros: their SQL and their declarations."""
