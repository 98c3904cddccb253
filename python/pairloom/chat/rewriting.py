"""Rewrites a parsed template so that it traces its text, counts its steps and reports its turns.

    {% for m in messages %}{{ '<s>' + m.content + '</s>' }}{% endfor %}

becomes, in effect,

    {{ ENTER }}{% for m in counted(messages) %}{{ advance(m) }}
    {{ add(literal_0, m.content, literal_1) }}{% endfor %}{{ LEAVE }}
"""

from collections.abc import Callable, Iterable
from typing import Any, cast

from jinja2 import TemplateError, nodes
from jinja2.runtime import Context
from jinja2.visitor import NodeTransformer

from pairloom._core.chat import Author, Tracer
from pairloom.chat.conversation import turn_author
from pairloom.chat.limits import counted
from pairloom.chat.sandbox import TRACER_VARIABLE, Sandbox
from pairloom.chat.traced import TRACER, by_template

# A body of this many names, constants and operators costs one more step each time that it runs.
_NODES_IN_A_STEP = 64
_ADVANCES = {
    author: TRACER.loop_advance(author)
    for author in (None, Author.SYSTEM, Author.USER, Author.ASSISTANT, Author.TOOL)
}


def _advance(item: object) -> str:
    return _ADVANCES[turn_author(item)]


def _advance_by_index(index: int, items: object) -> str:
    return _advance(items[index] if type(items) is list and 0 <= index < len(items) else None)


def _get(mapping: Any, context: Context, *arguments: Any) -> Any:
    if type(mapping) is dict:
        return mapping.get(*arguments)
    sandbox = cast(Sandbox, context.environment)
    return sandbox.call(context, sandbox.getattr(mapping, "get"), *arguments)


def _is_constant(node: nodes.Node) -> bool:
    """Such as `"user"`, `-1` or `["user", "tool"]`. A long text does not count."""
    if isinstance(node, nodes.List | nodes.Tuple | nodes.Neg):
        return all(map(_is_constant, node.iter_child_nodes()))
    return isinstance(node, nodes.Const) and len(str(node.value)) < 256


def _steps(parts: Iterable[nodes.Node]) -> int:
    return sum(1 for part in parts for _ in (part, *part.find_all(nodes.Node))) // _NODES_IN_A_STEP


class Rewriter(NodeTransformer):
    """Hangs on `sandbox` what the rewritten template needs, so each template has its own."""

    def __init__(self, sandbox: Sandbox) -> None:
        self._sandbox = sandbox
        self._constants = 0

    def visit_Name(self, node: nodes.Name) -> nodes.Node:
        if node.name == TRACER_VARIABLE:
            raise TemplateError(f"the name {TRACER_VARIABLE} is reserved")
        return node

    def visit_ScopedEvalContextModifier(self, _: nodes.Node) -> nodes.Node:
        raise TemplateError("{% autoescape %} is not supported")

    def visit_Const(self, node: nodes.Const) -> nodes.Expr:
        return self._constant(by_template(node.value)) if isinstance(node.value, str) else node

    def visit_TemplateData(self, node: nodes.TemplateData) -> nodes.Expr:
        return self._constant(by_template(node.data))

    def visit_Getitem(self, node: nodes.Getitem) -> nodes.Node:
        node.node = self.visit(node.node)
        if isinstance(node.arg, nodes.Slice):
            node.arg = self.visit(node.arg)
            return self._with_tracer(Tracer.skim, node)
        node.arg = self._compared(node.arg)
        return node

    def visit_Pair(self, node: nodes.Pair) -> nodes.Node:
        is_constant = _is_constant(node.key)
        self.generic_visit(node)
        node.key = node.key if is_constant else self._with_tracer(Tracer.read, node.key)
        return node

    def visit_Call(self, node: nodes.Call) -> nodes.Node:
        """`message.get("name")` is so common that it is worth sparing it the checks of a call."""
        method = node.node
        is_get = isinstance(method, nodes.Getattr) and method.attr == "get"
        if not (is_get and node.args) or node.kwargs or node.dyn_args or node.dyn_kwargs:
            return self.generic_visit(node)
        mapping, key = self.visit(cast(nodes.Getattr, method).node), self._compared(node.args[0])
        rest = map(self.visit, node.args[1:])
        return self._call(_get, mapping, nodes.ContextReference(), key, *rest)

    def visit_Compare(self, node: nodes.Compare) -> nodes.Node:
        """A constant on one side bounds the work, but for a search through the other side."""
        first, last = node.expr, node.ops[-1]
        pay: Callable[..., Any] | None = Tracer.read
        if len(node.ops) == 1 and (_is_constant(first) or _is_constant(last.expr)):
            pay = Tracer.skim if last.op in ("in", "notin") else None
        node.expr = self._compared(first, pay)
        for operand in node.ops:
            operand.expr = self._compared(operand.expr, pay)
        return node

    def visit_Sub(self, node: nodes.Sub) -> nodes.Node:
        """One dict's keys can be taken from another's."""
        pay = None if _is_constant(node.right) else Tracer.read
        node.left, node.right = self._compared(node.left, pay), self._compared(node.right, pay)
        return node

    def visit_Add(self, node: nodes.Add) -> nodes.Node:
        operands, first = [node.right], node.left
        while isinstance(first, nodes.Add):
            operands.append(first.right)
            first = first.left
        return self._with_tracer(Tracer.add, *map(self.visit, [first, *reversed(operands)]))

    def visit_Concat(self, node: nodes.Concat) -> nodes.Node:
        return self._with_tracer(Tracer.concat, *map(self.visit, node.nodes))

    def visit_Output(self, node: nodes.Output) -> nodes.Node:
        # Where nothing is escaped, `|safe` at the very end does nothing but lose the trace.
        values = [
            value.node if isinstance(value, nodes.Filter) and value.name == "safe" else value
            for value in node.nodes
        ]
        node.nodes = [self._with_tracer(Tracer.concat, *map(self.visit, filter(None, values)))]
        return node

    def visit_For(self, node: nodes.For) -> list[nodes.Node]:
        advance = self._advance_of(node)
        test_steps = _steps([node.test]) if node.test else 0
        self._visit_body(node)
        node.iter = self._with_tracer(counted, cast(nodes.Expr, node.iter))
        if test_steps:
            node.test = nodes.Or(self._spending(test_steps), node.test)
        if advance is None:
            return [node]
        node.body.insert(0, nodes.Output([advance]))
        enter, leave = (
            self._constant(event) for event in (TRACER.loop_entry(), TRACER.loop_exit())
        )
        return [nodes.Output([enter]), node, nodes.Output([leave])]

    def _visit_body(self, node: nodes.For | nodes.Macro | nodes.CallBlock | nodes.Block) -> Any:
        """For all that can run more than once."""
        steps = _steps(node.iter_child_nodes(exclude=("iter", "test")))
        self.generic_visit(node)
        if steps:
            node.body.insert(0, nodes.ExprStmt(self._spending(steps)))
        return node

    visit_Macro = visit_CallBlock = visit_Block = _visit_body

    def _spending(self, steps: int) -> nodes.Expr:
        return self._with_tracer(Tracer.spend, nodes.Const(steps))

    def _advance_of(self, loop: nodes.For) -> nodes.Expr | None:
        """What reports the message that `loop` stands on, if it writes anything."""
        if not isinstance(loop.target, nodes.Name) or loop.find(nodes.Output) is None:
            return None
        item = nodes.Name(loop.target.name, "load")
        if isinstance(loop.iter, nodes.Call) and loop.iter.node == nodes.Name("range", "load"):
            # `for i in range(...)` stands on `messages[i]`.
            for lookup in loop.find_all(nodes.Getitem):
                if lookup.arg == item and isinstance(lookup.node, nodes.Name):
                    return self._call(_advance_by_index, item, lookup.node)
        return self._call(_advance, item)

    def _compared(
        self, node: nodes.Expr, pay: Callable[..., Any] | None = Tracer.read
    ) -> nodes.Expr:
        """A key or a side of a comparison. If it is a constant, it is quicker without a trace."""
        if _is_constant(node):
            return node
        visited: nodes.Expr = self.visit(node)
        return self._with_tracer(pay, visited) if pay else visited

    def _constant(self, value: str) -> nodes.Expr:
        name = f"constant_{self._constants}"
        self._constants += 1
        setattr(self._sandbox, name, value)
        return nodes.EnvironmentAttribute(name)

    def _call(self, function: Callable[..., Any], *arguments: nodes.Expr) -> nodes.Expr:
        """As a filter, which Jinja calls directly, under a name that no template can spell."""
        name = f"call {function.__name__}"
        self._sandbox.filters[name] = function
        return nodes.Filter(arguments[0], name, list(arguments[1:]), [], None, None)

    def _with_tracer(self, function: Callable[..., Any], *arguments: nodes.Expr) -> nodes.Expr:
        return self._call(function, nodes.Name(TRACER_VARIABLE, "load"), *arguments)
