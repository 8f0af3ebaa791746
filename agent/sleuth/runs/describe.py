"""`describe_map`: the map, with a model's description of each component, cited and judged."""

import re
from collections import defaultdict
from collections.abc import Iterator

from pydantic import Field

from sleuth.graph import File, Scope
from sleuth.index.refresh import Progress, no_progress
from sleuth.judge.judge import Judge, Judgement
from sleuth.judge.numbering import listed_references
from sleuth.judge.review import Compute
from sleuth.judge.statements import without_citations
from sleuth.judge.verdict import Citation, Claim, Verdict
from sleuth.llm.protocol import Message, Model, ModelError, Models, Request
from sleuth.llm.secrets import redact
from sleuth.llm.text import as_data, whole_reply, without_thinking
from sleuth.llm.usage import Usage
from sleuth.query.corpus import Corpus
from sleuth.query.host import QueryHost
from sleuth.query.map.build import first_sentence
from sleuth.query.map.model import CodeMap, Component, Source, Status
from sleuth.query.map.sources import choose_sources
from sleuth.query.render.blocks import definition_line
from sleuth.query.render.page import Showing
from sleuth.query.rows import Excerpt
from sleuth.research.budget import CHARS_A_TOKEN
from sleuth.resources import render_prompt
from sleuth.runs.services import Services
from sleuth.settings import Settings
from sleuth.store.protocol import Selection
from sleuth.threads import in_thread
from sleuth.workspace.operations import map_in
from sleuth.workspace.workspace import View, Workspace

_QUESTION = "What is each of these components for? Each is described by a sample of its code."
_COMPONENT_CHARS = 2_800
_REPLY_TOKENS = 160
"""For each component."""
_SCOPES = 14
_EXCERPT_LINES = 4
_SCRIPT_LINES = 12
_NUMBERED = re.compile(r"^[ \t]*(?:<answer>)?(\d{1,3})[.)][ \t]+(\S.*?)(?:</answer>)?\s*$", re.M)


class DescribedMap(CodeMap):
    model: str | None = None
    verdict: Verdict | None = None
    """On all the descriptions together. Each component has its own `status`."""
    citations: list[Citation] = Field(default_factory=list)
    usage: Usage = Usage()


async def describe_map(
    workspace: Workspace,
    services: Services,
    path: str | None = None,
    *,
    progress: Progress = no_progress,
    compute: Compute = in_thread,
) -> DescribedMap:
    """It saves nothing. If there is no model or it fails, the map has no descriptions.

    A server passes `compute`, to charge the work to a tenant.
    """

    async def read(view: View) -> DescribedMap:
        found = DescribedMap(**dict(await compute(lambda: map_in(workspace, view, path))))
        if found.components and (models := await services.models()):
            await services.check_tokens()
            host = QueryHost(view.snapshot)
            try:
                await _describe(found, host, models, services.settings, progress, compute)
            except ModelError as error:
                found.notes.append(f"The components are not described. {redact(str(error))}")
        return found

    return await workspace.read_async(read, progress)


async def _describe(
    found: DescribedMap,
    host: QueryHost,
    models: Models,
    settings: Settings,
    progress: Progress,
    compute: Compute,
) -> None:
    progress("describing", 0, 0)
    writer, judge = models
    found.model = writer.name
    room = min(settings.max_tokens // 4, writer.context_tokens // 2) * CHARS_A_TOKEN
    chars = min(_COMPONENT_CHARS, int(room) // len(found.components))
    samples = await compute(lambda: "\n\n".join(_samples(found, host, chars)))
    written = await _write(found, writer, samples, settings)
    if not written:
        raise ModelError("The model's reply was not the numbered list that it was asked for.")
    if absent := [c.path for n, c in enumerate(found.components, 1) if n not in written]:
        found.notes.append(f"The model did not describe {', '.join(absent)}.")

    progress("checking", 0, 0)
    answer = "\n".join(f"{number}. {text}" for number, text in written.items())
    listed = (f"{number}. {found.components[number - 1].path}" for number in written)
    question = "\n".join([_QUESTION, *listed])
    left = settings.max_tokens - found.usage.spent
    judgement = await Judge(judge, question, host.corpus, host.evidence).judge(answer, left)
    found.usage += judgement.usage
    found.verdict, found.citations = judgement.verdict, judgement.citations
    found.notes.append(f"The judge on the descriptions: {found.verdict.reason}")
    found.notes.append(f"{writer.name} · {found.usage.spent:,} tokens")
    for number, line, claims in _by_line(judgement):
        _fill(found.components[number - 1], line, claims, judgement.citations)


async def _write(
    found: DescribedMap, model: Model, samples: str, settings: Settings
) -> dict[int, str]:
    """Each description, by the number of its component."""
    count = len(found.components)
    system = render_prompt("map", language=settings.response_language)
    request = Request(system, (Message("user", samples),), _REPLY_TOKENS * count, cache=False)
    reply = await whole_reply(model, request)
    found.usage += reply.usage
    lines = _NUMBERED.findall(without_thinking(reply.text))
    if reply.finish == "length":
        lines = lines[:-1]
    return dict(sorted((int(n), text) for n, text in lines if 1 <= int(n) <= count))


def _samples(found: CodeMap, host: QueryHost, chars: int) -> Iterator[str]:
    members: defaultdict[str, list[File]] = defaultdict(list)
    for file in choose_sources(host.corpus.files.values(), found.path)[0]:
        members[found.component_of(file.path).path].append(file)
    for number, component in enumerate(found.components, 1):
        files = sorted(members[component.path], key=lambda file: -file.lines)
        paths = list(dict.fromkeys([component.file, *(file.path for file in files)]))[:_SCOPES]
        host.show(Showing(list(_excerpts(component, paths, host.corpus)), []))
        rest = " (what the other components leave of it)" * (component.kind == "rest")
        yield as_data(f"## {number}. {component.path}{rest}\n{host.take(chars)}")


def _excerpts(component: Component, paths: list[str], corpus: Corpus) -> Iterator[Excerpt]:
    """The openings of its own documentation, of what it offers, and of its main definitions."""
    ids = [component.summary_file, *(place.id for place in component.key_scopes)]
    known = {s.id: s for s in corpus.snapshot.find(Selection(ids=list(filter(None, ids))))}
    scopes = [known[id] for id in ids if id in known]
    corpus.load_scopes(paths)
    by_file = [_telling_scopes(path, corpus) for path in paths]
    scopes += [each[rank] for rank in range(_SCOPES) for each in by_file if rank < len(each)]
    for scope in list(dict.fromkeys(scopes))[:_SCOPES]:
        start = definition_line(scope, corpus.lines(scope.file))
        if scope.kind == "module":
            start = scope.doc_lines[0] if scope.doc_lines else 1
        elif scope.doc_lines and start - _EXCERPT_LINES < scope.doc_lines[0] < start:
            start = scope.doc_lines[0]
        is_script = scope.kind == "module" and not scope.doc_lines
        end = min(scope.end_line, start + (_SCRIPT_LINES if is_script else _EXCERPT_LINES) - 1)
        if (text := corpus.text(scope.file, start, end)).strip():
            yield Excerpt(scope.file, start, end, text)


def _telling_scopes(path: str, corpus: Corpus) -> list[Scope]:
    """The file's own documentation if it has any, and then its definitions, by use and size."""
    module, *inner = corpus.scopes_in(path)
    outermost = [scope for scope in inner if scope.parent_id == module.id]
    used = corpus.snapshot.in_degrees([scope.id for scope in outermost])
    outermost.sort(
        key=lambda s: (s.kind == "variable", (1 + used.get(s.id, 0)) * (s.start_line - s.end_line))
    )
    return [module, *outermost] if first_sentence(module.docstring) or not outermost else outermost


def _by_line(judgement: Judgement) -> Iterator[tuple[int, str, list[Claim]]]:
    answer, at, starts = judgement.answer, 0, []
    for claim in judgement.verdict.claims:
        at = max(at, answer.find(claim.text, at))
        starts.append((at, claim))
        at += len(claim.text)
    for line in _NUMBERED.finditer(answer):
        yield int(line[1]), line[2], [c for at, c in starts if line.start() <= at < line.end()]


def _fill(component: Component, line: str, claims: list[Claim], cited: list[Citation]) -> None:
    references = tuple(listed_references(line, cited))
    labels = {label for claim in claims for label in claim.citations}
    written = [citation for reference in references for citation in reference.citations]
    component.description = without_citations(line, references, 0).strip()
    component.sources = [
        Source(file=each.file, start_line=each.start_line, end_line=each.end_line)
        for each in dict.fromkeys([*written, *(c for c in cited if c.label in labels)])
        if each.verified and each.file and each.start_line and each.end_line
    ]
    has_unverified = any(not each.verified for each in written)
    component.status = _status(claims, is_cited=bool(component.sources) and not has_unverified)


def _status(claims: list[Claim], *, is_cited: bool) -> Status:
    statuses = {claim.status for claim in claims}
    if "contradicted" in statuses:
        return "contradicted"
    if "unsupported" in statuses or not is_cited:
        return "unsupported"
    return "supported" if "supported" in statuses and "unchecked" not in statuses else "unchecked"
