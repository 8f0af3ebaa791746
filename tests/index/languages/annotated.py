"""Small projects in which each line says what it must be linked to.

After `→` stand the ends of the ids that the line has edges to, and `name?` for each site. A line
with no arrow must have neither.
"""

from textwrap import dedent

from tests.index.linking.project import Project


def sources(files):
    return {
        path: "".join(line.partition("→")[0].rstrip() + "\n" for line in lines_of(text))
        for path, text in files.items()
    }


def lines_of(text):
    return dedent(text).strip("\n").split("\n")


def check(files, kinds):
    project = Project(sources(files))
    problems = {path: p.problem for path, p in project.parsed.items() if p.problem}
    assert not problems, problems
    assert not project.dangling()
    found = {
        (links.file, edge.line, edge.target.rpartition("::")[2].rpartition("/")[2])
        for links in project.links.values()
        for edge in links.edges
        if edge.kind in kinds
    }
    found |= {
        (links.file, site.line, f"{site.name}?")
        for links in project.links.values()
        for site in links.sites
        if site.kind in kinds
    }
    wanted = {
        (path, number, name)
        for path, text in files.items()
        for number, line in enumerate(lines_of(text), 1)
        for name in line.partition("→")[2].split()
    }
    assert found == wanted, f"missing: {wanted - found}; extra: {found - wanted}"
    return project
