class ProgramRequest:
    command: str
    session: str
    force: bool
    hides_source: bool
    size_cap: str
    settings: list[tuple[str, str, str, str]]
    profile: str
    includes: list[str]
    program: list[str]
    is_module: bool
    runs: int
    kept_in: str
    as_json: bool
    summary: str

class WindowRequest:
    arguments: list[str]

def has_function(session: bytes, name: str, /) -> bool: ...
def origin_of(session: bytes, /) -> tuple[str, str, str, bool]: ...
def report_on(session: bytes, /) -> str: ...
def run_command_line(arguments: list[bytes], /) -> int | ProgramRequest | WindowRequest: ...
