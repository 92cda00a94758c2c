"""Which kind of file it is."""

from bellpull.cli.importing.json_lines import JsonLines
from bellpull.cli.importing.sheet import Sheet
from bellpull.cli.importing.text import TextFile

Source = Sheet | JsonLines


def open_source(file: TextFile) -> Source:
    first = next((line.strip() for line in file.lines() if line.strip()), None)
    if first is None:
        raise file.refused("empty_file", "the file is empty.")
    if file.path.suffix.lower() in (".jsonl", ".ndjson", ".json") or first.startswith(('{"', '[{"')):
        return JsonLines(file)
    return Sheet(file)
