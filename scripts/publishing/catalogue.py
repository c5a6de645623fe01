"""Every table that has measured figures, and every row that they or the plots need."""

from . import library_tables, serving_tables

TABLES = (*library_tables.TABLES, *serving_tables.TABLES)
SOURCES = (
    *(source for table in TABLES for source in table.sources()),
    *serving_tables.LOAD_CURVES.values(),
)
