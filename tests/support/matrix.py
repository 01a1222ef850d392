"""Sheets for a small matrix."""

import zlib

from support import write

RUN = "matrix p.csv c.csv u.csv --json"
GOOD = '[{"source_id": 1, "why": "warm"}]'
TEAS = "id,name\n1,green tea\n2,black coffee\n3,cold lemonade\n"


def bag_of_words(text):
    vector = [0.0] * 509
    for word in text.lower().split():
        vector[zlib.crc32(word.encode()) % 509] += 1
    return vector


def configs(*rows):
    head = "Model,Executable,File Path,Fine Tuning,Assistant,Vector Store,Code Interpreter"
    write("c.csv", "\n".join([head, *rows]))
