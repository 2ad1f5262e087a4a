"""Imports and exports."""

from config.settings import env

IMPORT_ROWS = env.integer("PREGON_IMPORT_ROWS", 2_000_000, "The most rows in one import.")
IMPORT_MEGABYTES = env.integer(
    "PREGON_IMPORT_MEGABYTES",
    500,
    "The largest file to import, and the most a workbook unpacks to.",
)
IMPORT_PIECE_ROWS = env.integer(
    "PREGON_IMPORT_PIECE_ROWS", 2000, "Rows that an import handles in one transaction.", least=1
)
IMPORT_WORKBOOK_MEMORY = env.integer(
    "PREGON_IMPORT_WORKBOOK_MEMORY", 2048, "Megabytes of memory that opening a workbook may take."
)
IMPORT_ROWS_KEPT_HOURS = env.integer(
    "PREGON_IMPORT_ROWS_KEPT_HOURS", 24, "How long a dry run or a failed import can be run again."
)
IMPORT_REFUSALS_KEPT_DAYS = env.integer(
    "PREGON_IMPORT_REFUSALS_KEPT_DAYS", 30, "How long an import's refused rows are kept."
)
