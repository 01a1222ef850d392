# moot fuzz examples/langfuzz/config.yaml --dump results.json
#
# No model is named, so the embedded model writes the pairs and embeddings measure similarity.
chatbot_description: >
  The help desk of a public library. It answers members' questions about opening hours,
  borrowing and renewing books, late fees, library cards, printing and study rooms.
model_file: call_model.py
n: 5
max_similarity: 7
