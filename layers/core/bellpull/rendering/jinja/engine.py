"""Compiles and runs one field of a template. Its errors give the line, and never quote data."""

from collections.abc import Callable, Mapping
from functools import cached_property
from traceback import walk_tb
from typing import Any

from jinja2 import Template, TemplateSyntaxError, UndefinedError, meta, nodes

from bellpull.rendering.formatting.date_patterns import pattern_advice
from bellpull.rendering.formatting.filters import FORMATS, FormatSettings
from bellpull.rendering.formatting.values import BadTemplateValue
from bellpull.rendering.jinja.analysis import (
    DATE_FILTERS,
    filter_argument,
    find_required_values,
    inspected_names,
)
from bellpull.rendering.jinja.includes import PartialInliner
from bellpull.rendering.jinja.sandbox import TemplateSandbox, joined_output, template_value, with_counting
from bellpull.rendering.limits import BUDGET, OverLimit, RenderBudget
from bellpull.rendering.partials import Partials
from bellpull.rendering.required_data import RequiredDataPath

_SANDBOXES = {escapes: TemplateSandbox(escapes) for escapes in (False, True)}


class CompiledField:
    """A field's source, parsed and compiled when first needed. Every method may raise `TemplateFault`."""

    def __init__(
        self, source: str, escapes: bool, fault: Callable[..., Exception], partials: Partials
    ) -> None:
        self._source = source
        self._partials = partials
        self._sandbox = _SANDBOXES[escapes]
        self._fault = fault  # makes the error for a message and a line of `source`
        self._needs: dict[frozenset[str], list[RequiredDataPath]] = {}

    def _parse(self) -> nodes.Template:
        tree = self._sandbox.parse(self._source)
        PartialInliner(self._sandbox, self._partials).visit(tree)
        return tree

    @cached_property
    def partial_paths(self) -> set[str]:
        """The partials that have a part in this field, also through other partials."""
        places = (self._partials.locate(node.lineno or 1) for node in self._nodes)
        return {place[0] for place in places if place}

    @property
    def text_length(self) -> int:
        """How many characters of fixed text it holds, with those of its partials."""
        texts = (node.data for node in self._nodes if isinstance(node, nodes.TemplateData))
        constants = (node.value for node in self._nodes if isinstance(node, nodes.Const))
        return sum(len(each) for each in (*texts, *constants) if isinstance(each, str))

    @property
    def tree(self) -> nodes.Template:
        return self._tree_and_nodes[0]

    @property
    def _nodes(self) -> list[nodes.Node]:
        """Every node as it was written. Finding the variables folds constant expressions in `tree`."""
        return self._tree_and_nodes[1]

    @cached_property
    def _tree_and_nodes(self) -> tuple[nodes.Template, list[nodes.Node]]:
        try:
            tree = self._parse()
            written = list(tree.find_all(nodes.Node))
        except TemplateSyntaxError as error:
            raise self._fault(str(error.message), error.lineno) from None
        except (RecursionError, ValueError):
            raise self._fault("is nested too deeply, or holds too long a number") from None
        for node in written:
            self._check(node)
        return tree, written

    def _check(self, node: nodes.Node) -> None:
        match node:
            case nodes.Extends() | nodes.Import() | nodes.FromImport():
                message = (
                    'cannot load other files, but can `include` a partial; an email has `layout = "name"`'
                )
                raise self._fault(message, node.lineno)
            # Jinja reports an unknown filter or test inside an `if` only when that branch runs.
            case nodes.Filter() if node.name not in self._sandbox.filters:
                raise self._fault(f"there is no filter `{node.name}`", node.lineno)
            case nodes.Test() if node.name not in self._sandbox.tests:
                raise self._fault(f"there is no test `{node.name}`", node.lineno)
            case nodes.Filter() if node.name in DATE_FILTERS:
                self._check_date_pattern(filter_argument(node, "style"))

    def _check_date_pattern(self, argument: nodes.Node | None) -> None:
        if isinstance(argument, nodes.CondExpr):
            self._check_date_pattern(argument.expr1)
            self._check_date_pattern(argument.expr2)
        elif isinstance(argument, nodes.Const) and (advice := pattern_advice(str(argument.value))):
            raise self._fault(f'"{argument.value}" would not give the date meant; {advice}', argument.lineno)

    def needs(self, given: frozenset[str]) -> list[RequiredDataPath]:
        if given not in self._needs:
            try:
                self._needs[given] = find_required_values(self.tree, given)
            except RecursionError:
                raise self._fault("is nested too deeply") from None
        return self._needs[given]

    @cached_property
    def _template_and_names(self) -> tuple[Template, frozenset[str]]:
        try:
            names = frozenset(meta.find_undeclared_variables(self.tree))
            # Parsed again, because counting changes the tree and `needs` reads it as written.
            return self._sandbox.from_string(with_counting(self._parse())), names
        except TemplateSyntaxError as error:
            raise self._fault(str(error.message), error.lineno) from None
        except (RecursionError, SyntaxError, ValueError, MemoryError):  # the last is from Python's parser
            raise self._fault(
                "is nested too deeply, repeats an argument, or holds too long a number"
            ) from None

    @property
    def reads(self) -> frozenset[str]:
        return self._template_and_names[1]

    @cached_property
    def inspects(self) -> set[str]:
        """The variables that it does more with than show them as they are, or test them for a value."""
        return inspected_names(self.tree)

    @cached_property
    def uses_time_zone(self) -> bool:
        # `map` applies any filter, by a name that may come from the data.
        return any(
            isinstance(each, nodes.Filter) and each.name in (*DATE_FILTERS, "map") for each in self._nodes
        )

    def run(self, values: Mapping[str, Any], formats: FormatSettings) -> str:
        template, names = self._template_and_names
        FORMATS.set(formats)
        try:
            seen = {name: template_value(values[name]) for name in names if name in values}
            BUDGET.set(RenderBudget())
            return joined_output(template.root_render_func(template.new_context(seen, shared=True)))
        except Exception as error:
            frames, its_globals = walk_tb(error.__traceback__), template.root_render_func.__globals__
            lines = [line for frame, line in frames if frame.f_globals is its_globals]
            line = template.get_corresponding_lineno(lines[-1]) if lines else 1
            reason = error.reason if isinstance(error, OverLimit) else "render_error"
            raise self._fault(_explained(error), line, reason) from None


def _explained(error: Exception) -> str:
    """Python's own messages quote values, so only ours are passed on."""
    ours = isinstance(error, BadTemplateValue | OverLimit | UndefinedError)
    return str(error) if ours else f"this cannot be worked out with the data given ({type(error).__name__})"
