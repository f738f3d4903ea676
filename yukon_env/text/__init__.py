"""Notation, and files as people save them."""

from yukon_env.text.deal_names import (
    MAX_DEALS,
    DealName,
    Span,
    append_span,
    names_deals,
    parse_deal,
    parse_span,
    parse_spans,
    span_of,
    without_keys,
)
from yukon_env.text.files import json_rows, read_lines, read_text, require_format
from yukon_env.text.lines import gives_a_card
from yukon_env.text.notation import MOVE_NAMES, column_names, one_line, parse_move
from yukon_env.text.prompts import instructions, question, table_text
from yukon_env.text.reader import parse_position, read_layouts
from yukon_env.text.refusals import why_illegal
from yukon_env.text.replies import read_reply
from yukon_env.text.tables import Row, read_table
