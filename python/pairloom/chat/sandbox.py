"""Jinja's sandbox as transformers sets it up, with traced texts, limits and shortcuts.

A shortcut only skips checks whose outcome the types decide. All else goes to Jinja's own sandbox.
"""

import json
import sys
from collections.abc import Callable, Iterable, Sequence, Sized
from datetime import datetime
from types import BuiltinMethodType, MethodType
from typing import Any, NoReturn

from jinja2 import TemplateError, Undefined, nodes, pass_context
from jinja2.exceptions import SecurityError
from jinja2.ext import Extension, loopcontrols
from jinja2.filters import make_attrgetter
from jinja2.parser import Parser
from jinja2.runtime import Context, LoopContext, Macro
from jinja2.sandbox import ImmutableSandboxedEnvironment, safe_range
from jinja2.utils import Namespace

from pairloom._core.chat import Tracer
from pairloom.chat import traced
from pairloom.chat.limits import BITS_LIMIT, counted, paid
from pairloom.chat.traced import TRACER, Traced

TRACER_VARIABLE = "__tracer__"
"""The template variable that holds one rendering's `Tracer`."""

# These take the same time for any value.
_FREE_FILTERS = {"attr", "count", "d", "default", "first", "items", "last", "length"}
_FREE_TESTS = {
    *("boolean", "callable", "defined", "escaped", "false", "float", "integer", "iterable"),
    *("mapping", "none", "number", "sameas", "sequence", "string", "true", "undefined"),
}
# These make a new text. The others give numbers, or pass texts on with their traces.
_REWRITING_FILTERS = {
    *("capitalize", "center", "e", "escape", "forceescape", "format", "indent", "lower", "pprint"),
    *("replace", "safe", "striptags", "title", "tojson", "truncate", "upper", "urlencode"),
    *("urlize", "wordwrap", "xmlattr"),
}
_DICT_ATTRIBUTES = frozenset(dir(dict))
_STRING_METHODS = {name for name in dir(str) if not name.startswith(("_", "format"))}
_HARMLESS_ATTRIBUTES: dict[type, set[str]] = {
    str: _STRING_METHODS,
    Traced: _STRING_METHODS,
    dict: {"get", "items", "keys", "values"},
    LoopContext: {"first", "last", "index", "index0", "length", "previtem", "nextitem"},
}


class _Generation(Extension):
    """`{% generation %}...{% endgeneration %}`, around what the assistant writes."""

    tags = {"generation"}  # noqa: RUF012

    def parse(self, parser: Parser) -> nodes.Node:
        line = next(parser.stream).lineno
        body = parser.parse_statements(("name:endgeneration",), drop_needle=True)
        mark = nodes.Filter(None, "mark generated", [], [], None, None)
        return nodes.FilterBlock(body, mark).set_lineno(line)


class _Namespace(Namespace):
    """A name such as `__class__` would let a template answer Python's own questions about it."""

    def __init__(self, /, *args: Any, **kwargs: Any) -> None:
        for name, value in dict(*args, **kwargs).items():
            self[name] = value

    def __setitem__(self, name: str, value: Any) -> None:
        if isinstance(name, str) and name[:1] == "_":
            raise SecurityError(f"a namespace cannot hold {name!r}, which starts with _")
        self.__dict__[name] = value

    __getattribute__ = object.__getattribute__

    def __repr__(self) -> str:
        raise TemplateError("printing a namespace is not supported")


class _Dict:
    """Stands for `dict`, whose `dict.update(messages[0])` would get around the sandbox."""

    def __call__(self, /, *args: Any, **kwargs: Any) -> dict[Any, Any]:
        return dict(*args, **kwargs)

    def fromkeys(self, keys: Iterable[Any], value: Any = None) -> dict[Any, Any]:
        return dict.fromkeys(keys, value)


def _tracer(context: Context) -> Tracer:
    tracer: Tracer = context.parent[TRACER_VARIABLE]
    return tracer


def _raise_exception(message: str) -> NoReturn:
    raise TemplateError(str.__str__(str(message)))


@pass_context
def _strftime_now(context: Context, format: str) -> str:
    now = datetime.now().strftime(paid(_tracer(context), "%", format, ()))
    return traced.by_template(now) if traced.is_templates_own(format) else now


def _tojson(
    value: Any,
    ensure_ascii: bool = False,
    indent: int | None = None,
    separators: tuple[str, str] | None = None,
    sort_keys: bool = False,
) -> str:
    """Unlike Jinja's own, it leaves keys in order and escapes nothing for HTML."""
    encoder = json.JSONEncoder(
        ensure_ascii=ensure_ascii, indent=indent, separators=separators, sort_keys=sort_keys
    )
    if indent is None and separators is None:
        return encoder.encode(value)
    # Each is written once for each item, so the length is checked as the text grows.
    return str.__str__(TRACER.join(encoder.iterencode(value)))


_UNTRACED = ImmutableSandboxedEnvironment()
_UNTRACED.filters["tojson"] = _tojson


def _followed(tracer: Tracer, name: str, result: Any, subject: Any, arguments: Any) -> Any:
    return traced.follow(tracer, name, tracer.skim(result), subject, arguments)


def _paid_filter(name: str) -> Callable[..., Any]:
    operation, rewrites = "%" if name == "format" else name, name in _REWRITING_FILTERS

    @pass_context
    def apply(context: Context, value: Any, /, *args: Any, **kwargs: Any) -> Any:
        tracer, arguments = _tracer(context), (*args, *kwargs.values())
        value = paid(tracer, operation, value, arguments)
        result = _UNTRACED.call_filter(name, value, args, kwargs, context)
        return _followed(tracer, operation, result, value, arguments) if rewrites else result

    return apply


def _paid_test(name: str) -> Callable[..., Any]:
    @pass_context
    def apply(context: Context, value: Any, /, *args: Any, **kwargs: Any) -> Any:
        value = paid(_tracer(context), name, value, (*args, *kwargs.values()))
        return _UNTRACED.call_test(name, value, args, kwargs, context)

    return apply


def _call_method(
    tracer: Tracer,
    method: BuiltinMethodType | MethodType,
    args: Sequence[Any],
    kwargs: dict[str, Any],
) -> Any:
    name, subject = method.__name__, method.__self__
    if name == "join":
        args = [counted(tracer, list(texts)) for texts in args]  # a generator is read only once
    arguments = (*args, *kwargs.values())
    # A dict's methods do not look into its values.
    paid(tracer, name, None if type(subject) is dict else subject, arguments)
    result = method(*args, **kwargs)
    if isinstance(subject, str):
        return _followed(tracer, name, result, subject, arguments)
    return tracer.skim(result)


@pass_context
def _trim(context: Context, value: Any, chars: str | None = None) -> str:
    tracer = _tracer(context)
    text = value if isinstance(value, str) else str(tracer.read(value))
    result = (paid(tracer, "strip", text, (chars,)) if chars else tracer.skim(text)).strip(chars)
    return traced.stripped(result, text) if type(text) is Traced else result


@pass_context
def _string(context: Context, value: Any) -> str:
    return value if isinstance(value, str) else _tracer(context).concat(value)


@pass_context
def _join(context: Context, values: Any, d: Any = "", attribute: str | int | None = None) -> str:
    tracer, texts = _tracer(context), _attributes(context, values, attribute)
    return tracer.concat(traced.joined(tracer.concat(d), map(tracer.concat, texts)))


@pass_context
def _sum(context: Context, values: Any, attribute: str | int | None = None, start: Any = 0) -> Any:
    terms = _attributes(context, values, attribute)
    # Adding up lists copies the sum so far at each term, which has to be paid for.
    is_list = isinstance(start, list | tuple)
    return _tracer(context).add(start, *terms) if is_list else sum(terms, start)


def _attributes(context: Context, values: Any, attribute: str | int | None) -> Iterable[Any]:
    return map(make_attrgetter(context.environment, attribute), counted(_tracer(context), values))


class Sandbox(ImmutableSandboxedEnvironment):
    intercepted_binops = frozenset(["*", "**", "%", "//"])
    concat = TRACER.join

    def __init__(self) -> None:
        super().__init__(
            trim_blocks=True,
            lstrip_blocks=True,
            extensions=[_Generation, loopcontrols],
            optimized=False,  # folding constants would run a template's work outside the limits
        )
        self.globals.update(
            dict=_Dict(),
            namespace=_Namespace,
            raise_exception=_raise_exception,
            strftime_now=_strftime_now,
        )
        del self.globals["lipsum"]  # random text, of any length
        paid_filters = _UNTRACED.filters.keys() - _FREE_FILTERS
        self.filters.update({name: _paid_filter(name) for name in paid_filters})
        self.filters.update(trim=_trim, string=_string, join=_join, sum=_sum)
        self.tests.update({name: _paid_test(name) for name in self.tests.keys() - _FREE_TESTS})
        self.filters["mark generated"] = TRACER.mark_generated

    def getattr(self, obj: Any, attribute: str) -> Any:
        kind = type(obj)
        if kind is dict and attribute not in _DICT_ATTRIBUTES:
            return obj[attribute] if attribute in obj else Undefined(None, obj, attribute)
        if kind is _Namespace and attribute in obj.__dict__:
            return obj.__dict__[attribute]
        if attribute in _HARMLESS_ATTRIBUTES.get(kind, ()):
            return getattr(obj, attribute)
        return super().getattr(obj, attribute)

    def wrap_str_format(self, value: Any) -> Callable[..., str] | None:
        format = super().wrap_str_format(value)
        if format is None or type(pattern := value.__self__) not in (str, Traced):
            return format

        @pass_context
        def traced_format(context: Context, /, *args: Any, **kwargs: Any) -> Any:
            def fill(*values: Any) -> str:
                named = dict(zip(kwargs, values[len(args) :], strict=True))
                return str.__str__(format(*values[: len(args)], **named))

            tracer, values = _tracer(context), (*args, *kwargs.values())
            paid(tracer, "{}", pattern, values)
            result = fill(*values)
            exact = traced.formatted(fill, pattern, values)
            return exact if exact == result else _followed(tracer, "", result, pattern, values)

        return traced_format

    def call(self, context: Context, obj: Any, /, *args: Any, **kwargs: Any) -> Any:
        tracer, kind = _tracer(context), type(obj)
        tracer.spend(1)
        # Jinja passes these to every call, for functions that take the context.
        kwargs.pop("_loop_vars", None)
        kwargs.pop("_block_vars", None)
        if kind is Macro:
            return obj(context.eval_ctx, *args, **kwargs)
        if kind is BuiltinMethodType or (kind is MethodType and isinstance(obj.__self__, str)):
            return _call_method(tracer, obj, args, kwargs)
        if obj is safe_range:
            return counted(tracer, obj(*args, **kwargs))
        if obj is _Namespace:
            return obj(*tracer.read(args), **kwargs)
        if kind is LoopContext:  # a recursive loop
            return obj(*(counted(tracer, items) for items in args), **kwargs)
        return super().call(context, obj, *tracer.read(args), **tracer.read(kwargs))

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        operate = self.binop_table[operator]
        if isinstance(left, int) and isinstance(right, int):
            bits = {"*": right.bit_length(), "**": left.bit_length() * right}.get(operator, 0)
            if left.bit_length() + bits > BITS_LIMIT:
                raise ValueError(f"a number is past the limit of {BITS_LIMIT} bits")
            return operate(left, right)
        tracer = _tracer(context)
        if operator == "*":
            left, right = (right, left) if isinstance(left, int) else (left, right)
            if isinstance(left, Sized) and isinstance(right, int):
                pay = tracer.pay_for_text if isinstance(left, str) else tracer.pay_for_items
                pay(min(len(left) * max(right, 0), sys.maxsize))
        arguments = right if isinstance(right, tuple) else (right,)
        result = operate(paid(tracer, operator, left, arguments), right)
        if not isinstance(result, str):
            return result
        return _followed(tracer, operator, result, left, arguments)
