"""The inspector in LangChain and LangGraph."""
