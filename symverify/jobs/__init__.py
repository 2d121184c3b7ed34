"""The jobs that users run, each put together from the layers below."""
