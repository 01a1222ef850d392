chatbot_description: A library's help desk.
model_file: app.py
question_gen_model: openai:scripted-writer
judge_model: openai:scripted-judge
n: 2
