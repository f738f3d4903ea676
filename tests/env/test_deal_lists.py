import pickle

from yukon_env import Position
from yukon_env.deal_lists import deal_list
from yukon_env.engine import layout_of, rules_of

RULES = rules_of("alaska")


def test_any_part_of_a_list_keeps_its_names_and_its_cards():
    dealt = [5, 6, 70, "pysol:3", 71, 2**64 - 1, "sealed:k:4", 72]
    mine = {n: Position.deal("alaska", n) for n in (70, 71, 72)}
    deals = deal_list([mine.get(name, name) for name in dealt])
    names, layouts = list(deals), [Position.deal("alaska", name).layout() for name in dealt]
    for indexes in (slice(None), slice(1, 5), slice(4, 99), [7, 0, 2]):
        part = pickle.loads(pickle.dumps(deals[indexes]))
        rows = range(len(dealt))[indexes] if isinstance(indexes, slice) else indexes
        assert list(part) == [names[row] for row in rows]
        assert list(part.layouts(RULES)) == [layouts[row] for row in rows]
        assert list(map(layout_of, part.states(RULES))) == [layouts[row] for row in rows]
    assert list(map(deals.index, names)) == list(range(len(dealt)))
