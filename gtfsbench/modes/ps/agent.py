"""The recipe `agent`: as `assisted`, but the model may look at the data before it answers."""

import json
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from gtfsbench.execute.program import Execution, Program
from gtfsbench.grounding.checks.errors import brief_error
from gtfsbench.grounding.query import Query
from gtfsbench.grounding.resolved import Resolved
from gtfsbench.modes.attempt import Attempt, Solution
from gtfsbench.modes.prompts import filled, read_prompts
from gtfsbench.modes.ps.assisted import AssistedRecipe
from gtfsbench.modes.ps.recipe import RecipeOptions, Tools, continued

_EXPLORES = re.compile(r"\s*--\s*explore\b", re.IGNORECASE)
_NOT_FINAL = Execution(status="blocked", error="No looks are left. Give the final program, without `-- explore`.")


class AgentRecipe(AssistedRecipe):
    """Runs the model's exploring queries (looks). Each is stored as an attempt, but never chosen as the answer."""

    def __init__(self, options: RecipeOptions, prompts: Mapping[str, Any] | None = None) -> None:
        own = {**read_prompts("ps", "assisted"), **read_prompts("ps", "agent"), **(prompts or {})}
        explore = filled(own["explore"], steps=str(own["steps"]), rows=str(own["rows"]))
        super().__init__(options, own | {language: own[language] + explore for language in ("sql", "python")})

    async def solve(self, query: Query, tools: Tools) -> Solution:
        """Answer the model's looks until it gives a final program, and repair that as `assisted` does."""
        resolved, looks = self.resolve(query), list[Attempt]()
        final = replace(tools, execute=lambda program: _NOT_FINAL if is_look(program) else tools.execute(program))
        request = tools.request(self.messages(resolved, query.history), shared=1)
        for left in reversed(range(self._prompts["steps"] if tools.can_retry else 0)):
            attempt = await tools.attempt(request)
            if not (attempt.execution and is_look(attempt.program)):
                break
            looks.append(attempt.model_copy(update={"execution": self._shortened(attempt.execution)}))
            feedback = filled(
                self._prompts["explored" if left else "last-look"],
                result=self._result(looks[-1], resolved),
                left=str(left),
                question=self.question_message(resolved).content,
            )
            request = continued(attempt, feedback)
        else:
            attempt = await final.attempt(request)
        return await self.repaired(attempt, resolved, final, before=looks)

    def _shortened(self, execution: Execution) -> Execution:
        """Keep the rows that fit the limits, so that a run stores what the model was sent."""
        rows, room = [], self._prompts["characters"] - len(_line(execution.columns))
        for row in execution.rows[: self._prompts["rows"]]:
            if (room := room - len(_line(row)) - 1) < 0:
                break
            rows.append(row)
        truncated = execution.truncated or len(rows) < len(execution.rows)
        return execution.model_copy(update={"rows": rows, "truncated": truncated})

    def _result(self, look: Attempt, resolved: Resolved) -> str:
        """Write a look's rows as JSON lists, which keeps a feed's text quoted, or else its error with any hints."""
        execution = self.shareable(look)
        assert execution
        if execution.status != "ok":
            hints = [finding.message for finding in self.findings(look, resolved) if finding.level == "hint"]
            return "\n".join([brief_error(execution), *hints])
        table = "\n".join(map(_line, [execution.columns, *execution.rows]))[: self._prompts["characters"]]
        return f"{table}\nRows: {len(execution.rows)}{', and more that were cut off' if execution.truncated else ''}."


def is_look(program: Program | None) -> bool:
    """Tell whether a program only explores the data, and is not the final one."""
    return program is not None and program.language == "sql" and bool(_EXPLORES.match(program.text))


def _line(values: object) -> str:
    return json.dumps(values, ensure_ascii=False)
