"""One view of a result, and what is built on it: Markdown, ticks, SARIF, the audit and the gate."""
