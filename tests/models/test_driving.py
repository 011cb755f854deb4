import asyncio

from driftrecall.models.stream.driving import drive, drive_async, together


def adding(*requests):
    total = 0
    for request in requests:
        total += yield request
    return total


def test_a_dialogue_ends_alike_whether_its_replies_are_called_or_awaited():
    async def double(request):
        await asyncio.sleep(0)
        return 2 * request

    assert drive(adding(1, 2), lambda request: 2 * request) == 6
    assert asyncio.run(drive_async(adding(1, 2), double)) == 6


def test_dialogues_together_share_each_round_and_keep_their_own_replies():
    rounds = []

    def answer(questions):
        rounds.append(questions)
        return [2 * request for _, request in questions]

    dialogues = [("a", adding(1)), ("b", adding()), ("c", adding(10, 20))]
    assert drive(together(dialogues), answer) == [2, 0, 60]
    assert rounds == [[("a", 1), ("c", 10)], [("c", 20)]]
