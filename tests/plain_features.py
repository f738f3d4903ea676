"""The move features again, from their definitions in the manual, over lists of names."""

from plain_rules import RANKS, goes_on, rank

DECK = [number + suit for suit in "CDHS" for number in RANKS]
EMPTY = "an empty column"


class Table:
    """A `PlainGame` as a player knows it. `unseen` may include a card that has just turned."""

    def __init__(self, plain, unseen):
        self.game, self.unseen = plain.game, unseen
        self.columns = [[card.strip("<>") for card in column] for column in plain.columns]
        self.down = [sum(card[0] == "<" for card in column) for column in plain.columns]
        self.face_down = {
            c for column, n in zip(self.columns, self.down, strict=True) for c in column[:n]
        }
        self.home = {card for card in DECK if rank(card) < plain.home[card[1]]}
        self.column_of = {card: column for column in self.columns for card in column}
        self.below = {
            c: b for col in self.columns for c, b in zip(col, [EMPTY, *col], strict=False)
        }
        self.tops = [column[-1] if column else EMPTY for column in self.columns]
        self.misfits = {c for c in self.column_of.keys() - unseen if not self.lies_on_a_fit(c)}

    def fits(self, card, top):
        return card[0] == "K" if top == EMPTY else goes_on(self.game, card, top)

    def parents(self, card):
        return {other for other in DECK if self.fits(card, other)}

    def children(self, top):
        return {card for card in DECK if self.fits(card, top)}

    def lies_on_a_fit(self, card):
        return self.below[card] not in self.face_down and self.fits(card, self.below[card])

    def is_next_home(self, card, home=None):
        home = self.home if home is None else home
        return (
            card != EMPTY
            and card not in home
            and (not rank(card) or DECK[DECK.index(card) - 1] in home)
        )

    def above(self, card):
        return self.column_of[card][self.column_of[card].index(card) + 1 :]

    def beneath(self, card):
        return self.column_of[card][: self.column_of[card].index(card)]

    def relaxed_rounds(self, lifted, available, homed, unseen):
        """The cards that are lifted, available and home after each round, until nothing changes."""
        while True:
            usable = available - unseen
            going_home = {card for card in usable if self.is_next_home(card, homed)}
            landing = {
                card
                for card in self.column_of.keys() - unseen - (self.face_down - usable)
                for top in usable
                if self.fits(card, top)
                and top != card
                and (top, self.below[card]) != (EMPTY, EMPTY)
                and (
                    top not in self.above(card)
                    or lifted & set(self.above(card)[: self.above(card).index(top) + 1])
                )
            }
            settled = not (going_home or landing - lifted)
            lifted, homed = lifted | going_home | landing, homed | going_home
            available = available | {self.below[card] for card in lifted}
            yield lifted, available, homed
            if settled:
                return

    def outlook(self):
        columns, unseen, misfits = self.columns, self.unseen, self.misfits
        buried = [
            len(misfits & set(column)) for column, n in zip(columns, self.down, strict=True) if n
        ]
        tops = [
            (top, column)
            for top, column in zip(self.tops, columns, strict=True)
            if top not in unseen
        ]
        movers = [self.children(top) & misfits - set(column) for top, column in tops]
        homing = [top for top, _ in tops if self.is_next_home(top)]
        rounds = list(self.relaxed_rounds(set(), set(self.tops), self.home, unseen))
        turns = [len(available & self.face_down) for _, available, _ in rounds]
        lifted, available, homed = best = rounds[-1]
        if available & unseen:
            *_, best = self.relaxed_rounds(
                lifted | unseen, available | unseen | {EMPTY}, homed, set()
            )
        return {
            "face_down": sum(self.down),
            "columns_with_face_down": len(buried),
            "empty_columns": self.tops.count(EMPTY),
            "home": len(self.home),
            "misfits": len(misfits),
            "misfits_over_face_down": sum(buried),
            "fewest_misfits_over_face_down": min(8, *buried) if buried else 0,
            "ascending": sum(
                self.below[c] != EMPTY and rank(self.below[c]) < rank(c)
                for c in self.below.keys() - unseen - misfits
            ),
            "over_lower_of_suit": sum(
                any(b[1] == c[1] and rank(b) < rank(c) for b in set(self.beneath(c)) - unseen)
                for c in misfits
            ),
            "under_every_parent": sum(
                set() < self.parents(c) <= {*self.above(c), *self.home} for c in misfits
            ),
            "buried_kings": sum(card[0] == "K" for card in misfits),
            "useful_tops": sum(map(bool, movers)),
            "dead_tops": sum(
                not (cards or top in homing or self.children(top) & unseen)
                for (top, _), cards in zip(tops, movers, strict=True)
            ),
            "misfit_moves": sum(map(len, movers)),
            "turning_moves": sum(
                self.below[c] in self.face_down for cards in [*movers, homing] for c in cards
            ),
            "home_moves": len(homing),
            "unseen_with_a_move": sum(
                self.is_next_home(c) or any(self.fits(c, top) for top, _ in tops) for c in unseen
            ),
            "unseen_that_take_a_misfit": sum(
                bool(self.children(card) & misfits) for card in unseen
            ),
            "lifted_in_two": len(rounds[:2][-1][0]),
            "turns_in_two": turns[:2][-1],
            "turns_in_four": turns[:4][-1],
            "rounds_to_a_turn": min([8, *(n + 1 for n, t in enumerate(turns) if t)])
            if buried
            else 0,
            "reach_lifted": len(lifted),
            "reach_homed": len(homed - self.home),
            "reach_turns": turns[-1],
            "reach_empties": EMPTY in available,
            "hopeless": len(best[2]) < 52,
            "hopeless_cards": 52 - len(best[0] | best[2]),
        }

    def describe(self, move):
        card, place = move.split(">")
        unseen, misfits = self.unseen, self.misfits
        top = None if place == "F" else self.tops[int(place) - 1]
        parents, takers = self.parents(card) - {top} - self.home, self.children(card) - self.home
        row = {
            "offered": 1,
            "to_foundation": place == "F",
            "safe_to_foundation": place == "F"
            and (not takers or (takers == {self.below[card]} and self.lies_on_a_fit(card))),
            "from_foundation": card in self.home,
            "to_empty_column": top == EMPTY,
            "rank": rank(card),
            "seen_parents_left": len(parents - unseen),
            "unseen_parents_left": len(parents & unseen),
            "unseen_children": len(self.children(card) & unseen),
        }
        if card not in self.home:
            below = self.below[card]
            row |= {
                "turns_a_card": below in self.face_down,
                "empties_a_column": below == EMPTY,
                "breaks_a_run": self.lies_on_a_fit(card),
                "ranks_from_home": rank(card) - sum(other[1] == card[1] for other in self.home),
                "cards_moved": 1 + len(self.above(card)),
                "misfits_moved": len(misfits & {card, *self.above(card)}),
                "misfits_left": len(misfits & set(self.beneath(card))),
                "face_down_left": len(self.face_down & set(self.beneath(card))),
                "uncovers_next_home": below not in unseen and self.is_next_home(below),
            }
        if top not in (None, EMPTY):
            rivals = self.children(top) - {card} - self.home
            row |= {
                "to_lower_neighbour": rank(top) < rank(card),
                "misfits_covered": len(misfits & set(self.column_of[top])),
                "face_down_covered": len(self.face_down & set(self.column_of[top])),
                "covers_next_home": self.is_next_home(top),
                "seen_rivals": len(rivals - unseen),
                "unseen_rivals": len(rivals & unseen),
            }
        return row


def plain_features(plain, move):
    """Features that are 0 may be left out."""
    unseen = {card.strip("<>") for column in plain.columns for card in column if card[0] == "<"}
    before, after = Table(plain, unseen), Table(plain.after(move), unseen).outlook()
    change = {f"change.{name}": after[name] - count for name, count in before.outlook().items()}
    return (
        before.describe(move) | {f"after.{name}": count for name, count in after.items()} | change
    )
