"""Takes turns for a test, as a front does."""

from sleuth.chat.memory import read_history
from sleuth.chat.records import History
from sleuth.research.question import Question
from sleuth.runs.runner import ONE_USER, LocalRunner


class Chat:
    def __init__(self, workspace, services):
        self.workspace, self.services, self.runner = workspace, services, LocalRunner(ONE_USER)

    @property
    def store(self):
        return self.services.conversations(self.workspace.label)

    def turn(self, message, **fields):
        question = Question(message=message, **{"client": "default", **fields})
        return self.runner.stream(question, self.workspace, self.services)

    def history(self, conversation_id=None, client="default"):
        found = self.store.get(conversation_id) if conversation_id else self.store.current(client)
        return read_history(self.store, self.services.runs(), found.id) if found else History()


async def events_of(chat, message, **fields):
    return [event async for event in chat.turn(message, **{"include_debug": True, **fields})]


async def say(chat, message, **fields):
    return (await events_of(chat, message, **fields))[-1].result


def contents(chat, *arguments, **keywords):
    return [message.content for message in chat.history(*arguments, **keywords).messages]
