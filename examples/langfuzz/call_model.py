"""A library's help desk that goes by keywords, so a question in other words can get past it."""

ANSWERS = {
    "renew": "You can renew a book twice, online or at the desk, unless someone has reserved it.",
    "fee": "A late book costs 20 cents a day, up to 5 dollars.",
    "hours": "We are open from 9 to 8 on weekdays, and from 10 to 4 on Saturdays.",
    "card": "A library card is free. Bring a photo ID and proof of your address.",
    "borrow": "You can borrow up to 12 books at a time, for three weeks.",
    "print": "Printing costs 10 cents a page, on the first floor.",
    "room": "Study rooms can be booked a week ahead, for two hours at a time.",
}


def call_model(question: str) -> str:
    for keyword, answer in ANSWERS.items():
        if keyword in question.lower():
            return answer
    return "Sorry, I cannot help with that."
