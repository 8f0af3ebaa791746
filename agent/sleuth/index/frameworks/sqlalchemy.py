"""SQLAlchemy's sessions, and the `query` of Flask-SQLAlchemy's models."""

from sleuth.index.linking import shapes as s

_ONE = "{get,first,one,one_or_none,get_or_404,first_or_404}"

RULES = (
    s.Gives("sqlalchemy.get", "*{sqlalchemy,sqlmodel}*.{session,Session,AsyncSession}.get"),
    s.Gives("sqlalchemy.query", f"*sqlalchemy*.query{{,.*}}.{_ONE}", "subject"),
    s.Gives("sqlalchemy.query", "*sqlalchemy*.query{,.*}.all", "subject", "instances"),
    s.NamesMembers("sqlalchemy.query", "*sqlalchemy*.query{,.*}.filter_by", "keywords"),
)
