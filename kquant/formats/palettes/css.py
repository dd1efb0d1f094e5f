"""Reads the colours of a style sheet's custom properties or, if those hold none, of its rules."""

import re
from collections.abc import Iterator
from typing import Any, TypeAlias

import tinycss2  # type: ignore[import-untyped]
from tinycss2 import color4

from kquant.errors import KquantError
from kquant.formats.color.notation import is_color_name, parse_color, quoted
from kquant.formats.palettes.spaces import from_space
from kquant.formats.reader import located
from kquant.types import Color

Node: TypeAlias = Any  # tinycss2 has no annotations
Variables: TypeAlias = dict[str, list[list[Node]]]  # every value that each name is set to

_COLOR_FUNCTION = re.compile(
    r"rgba?|hsla?|hwb|(ok)?l(ab|ch)|color|color-mix|contrast-color|device-cmyk"
)
_COLOR_PROPERTY = re.compile(r"(.*-)?color|background|fill|stroke")
# Far more than a colour needs. The limit stops variables that refer to each other in a circle.
_MOST_TOKENS = 100


def read_css(text: str) -> list[Color]:
    text = re.sub(r"(?m)^[ \t]*(//|# ).*", "", text)  # comments in the style of other files
    try:
        tokens = tinycss2.parse_component_value_list(text, skip_comments=True)
    except ValueError:
        raise KquantError("the CSS has a number of thousands of digits") from None
    declarations = list(_declarations(tokens))
    custom = [each for each in declarations if each.name.startswith("--")]
    variables: Variables = {}
    for each in custom:
        variables.setdefault(each.name, []).append(_significant(each.value))
    if colors := [color for each in custom for color in _declared(each, variables)]:
        return colors
    # GIMP exports a rule for each colour.
    ordinary = [each for each in declarations if _COLOR_PROPERTY.fullmatch(each.lower_name)]
    if colors := [color for each in ordinary for color in _declared(each, variables)]:
        return list(dict.fromkeys(colors))
    raise KquantError("no property in the CSS has a colour as its value")


def _declarations(tokens: list[Node]) -> Iterator[Node]:
    """Yields every declaration, including those in nested rules."""
    for node in tinycss2.parse_blocks_contents(tokens, skip_whitespace=True):
        if node.type == "declaration":
            yield node
        elif node.type != "error":
            yield from _declarations(node.content or [])
        # Browsers skip what they cannot parse, but here a colour may be lost with it.
        elif any(map(_is_custom_name, tokens)):
            raise KquantError(f"line {node.source_line}: not of the form `--name: value;`")


def _declared(declaration: Node, variables: Variables) -> list[Color]:
    tokens = _significant(declaration.value)
    with located(f"line {declaration.source_line}"):
        if ":" in tokens and any(map(_is_custom_name, tokens)):
            raise KquantError("a `;` is missing")
        return _colors_in(tokens, variables)


def _colors_in(tokens: list[Node], variables: Variables) -> list[Color]:
    """Returns the colours of a value, or none if it is something else, such as a whole shadow."""
    if len(tokens) != 1:
        return []
    token = tokens[0]
    if token.type != "function":
        return _literal_colors(token)
    arguments = _significant(token.arguments)
    if token.lower_name == "light-dark":
        return [color for each in arguments for color in _colors_in([each], variables)]
    if token.lower_name == "var" and arguments and arguments[0].serialize() not in variables:
        return _colors_in(arguments[2:], variables)  # the fallback; a known name is listed already
    if not _COLOR_FUNCTION.fullmatch(token.lower_name):
        return []
    with located(quoted(token.serialize())):
        return [_function_color(token.lower_name, _substituted(arguments, variables))]


def _literal_colors(token: Node) -> list[Color]:
    if token.type not in ("hash", "ident", "dimension"):
        return []
    text = token.serialize()
    if re.fullmatch("[0-9a-fA-F]{6}|[0-9a-fA-F]{8}", text):
        raise KquantError(f"{text!r} is no colour in CSS; write #{text}, or put it in quotes")
    if token.type == "hash":
        return [parse_color(f"#{token.value}")]
    return [parse_color(text)] if is_color_name(text) else []


def _function_color(name: str, arguments: list[Node]) -> Color:
    try:
        if name in ("rgb", "rgba"):
            arguments = _rgb_as_numbers(arguments)
        color = color4.parse_color(tinycss2.ast.FunctionBlock(0, 0, name, arguments))
        if color is not None:
            return from_space(color.space, color.coordinates, color.alpha)
    except (ValueError, ArithmeticError):
        raise KquantError("its numbers are missing or too large") from None
    raise KquantError("it is mistyped, or mixed or calculated; write the colour that results")


def _rgb_as_numbers(arguments: list[Node]) -> list[Node]:
    """Turns the percentages in `rgb()` into numbers, since tinycss2 refuses a mix of both."""
    channels = [
        tinycss2.ast.NumberToken(0, 0, token.value * 255 / 100, None, "")
        if token.type == "percentage"
        else token
        for token in arguments[:3]
    ]
    return arguments if "," in arguments else channels + arguments[3:]


def _substituted(arguments: list[Node], variables: Variables) -> list[Node]:
    """Replaces each `var()` among the arguments by the variable's value."""
    done: list[Node] = []
    waiting = arguments
    for _ in range(_MOST_TOKENS):
        if not waiting:
            return done
        token, *waiting = waiting[:_MOST_TOKENS]
        if token.type == "function" and token.lower_name == "var":
            waiting = _value_of(token, variables)[:_MOST_TOKENS] + waiting
        else:
            done.append(token)
    raise KquantError("it is too long, or its variables refer to each other")


def _value_of(reference: Node, variables: Variables) -> list[Node]:
    arguments = _significant(reference.arguments)
    name = tinycss2.serialize(arguments[:1])
    values = variables.get(name, [arguments[2:]] if arguments[2:] else [])
    if len(values) != 1:
        raise KquantError(f"{quoted(name)} is set {len(values)} times, so it has no single value")
    return values[0]


def _significant(tokens: list[Node]) -> list[Node]:
    return [token for token in tokens if token.type != "whitespace"]


def _is_custom_name(token: Node) -> bool:
    return bool(token.type == "ident" and token.value.startswith("--"))
