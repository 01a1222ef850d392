def call_model(question):
    if "broken" in question:
        raise ValueError("no answer")
    return f"About {question}"
