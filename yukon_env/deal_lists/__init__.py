"""Lists of deals, from names, files and positions."""

from yukon_env.deal_lists.deals import Deals, warn_of_other_rules
from yukon_env.deal_lists.files import LARGEST_FILE, ROWS_FORMAT, span_in
from yukon_env.deal_lists.sources import DealSource, deal_list, positions, rules_for
