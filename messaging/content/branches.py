"""The ways through a template's conditions and loops, found without any values."""

from collections.abc import Iterable, Iterator, Mapping

from liquid import BoundTemplate
from liquid.ast import BlockNode, Node
from liquid.builtin.content import ContentNode
from liquid.builtin.output import OutputNode
from liquid.builtin.tags.capture_tag import CaptureNode
from liquid.builtin.tags.case_tag import CaseNode
from liquid.builtin.tags.cycle_tag import CycleNode
from liquid.builtin.tags.decrement_tag import DecrementNode
from liquid.builtin.tags.for_tag import ForNode
from liquid.builtin.tags.if_tag import IfNode
from liquid.builtin.tags.increment_tag import IncrementNode
from liquid.builtin.tags.unless_tag import UnlessNode

from messaging.content.liquid_engine import Shape, children

Choices = Mapping[str, int]
_FORKS = (IfNode, UnlessNode, CaseNode, ForNode)
_WRITERS = (OutputNode, CycleNode, IncrementNode, DecrementNode)


class Branches:
    """Forks that ask the same question go the same way, so one may close what another opened."""

    def __init__(self, template: BoundTemplate) -> None:
        self._template = template
        self._forks: dict[Node, tuple[str, list[list[Node]]]] = {}

    def shortest(self) -> Shape:
        """No recipient gets less of the author's text than this."""
        return self._shortest(self._template.nodes)

    def each(self) -> Iterator[Shape]:
        """Enough shapes to go through every branch once."""
        nodes = self._template.nodes
        yield tuple(self._follow(nodes, {}))
        for choices in self._choices(nodes, {}):
            yield tuple(self._follow(nodes, choices))

    def _fork(self, node: Node) -> tuple[str, list[list[Node]]]:
        """What `node` asks, and its arms: the first for yes, the last for no."""
        if node not in self._forks:
            blocks = children(self._template, node)
            if isinstance(node, IfNode | UnlessNode | ForNode):
                has_else = node.default is not None
            else:
                has_else = any(isinstance(block, BlockNode) for block in blocks)
            arms = [[block] for block in blocks] + ([] if has_else else [[]])
            asked = " ".join(str(e) for each in (node, *blocks) for e in each.expressions())
            self._forks[node] = (asked, arms[::-1] if isinstance(node, UnlessNode) else arms)
        return self._forks[node]

    def _inside(self, node: Node) -> list[Node]:
        return [] if isinstance(node, CaptureNode) else children(self._template, node)

    def _choices(self, nodes: Iterable[Node], made: Choices) -> Iterator[Choices]:
        for node in nodes:
            if not isinstance(node, _FORKS):
                yield from self._choices(self._inside(node), made)
                continue
            asked, arms = self._fork(node)
            for number, arm in enumerate(arms):
                choices = {asked: number, **made}
                if number:
                    yield choices
                yield from self._choices(arm, choices)

    def _follow(self, nodes: Iterable[Node], choices: Choices) -> Iterator[ContentNode | None]:
        for node in nodes:
            if isinstance(node, _FORKS):
                asked, arms = self._fork(node)
                yield from self._follow(arms[min(choices.get(asked, 0), len(arms) - 1)], choices)
            else:
                yield from _written(node)
                yield from self._follow(self._inside(node), choices)

    def _shortest(self, nodes: Iterable[Node]) -> Shape:
        shape: Shape = ()
        for node in nodes:
            if isinstance(node, _FORKS):
                shape += min(map(self._shortest, self._fork(node)[1]), key=length)
            else:
                shape += _written(node) + self._shortest(self._inside(node))
        return shape


def length(shape: Shape) -> int:
    return sum(len(piece.text) for piece in shape if piece)


def _written(node: Node) -> Shape:
    if isinstance(node, ContentNode):
        return (node,)
    return (None,) if isinstance(node, _WRITERS) else ()
