class RecordRequest:
    session: str
    force: bool
    hides_source: bool
    size_cap: str
    settings: list[tuple[str, str, str, str]]
    profile: str
    includes: list[str]
    program: list[str]
    is_module: bool

class WindowRequest:
    arguments: list[str]

def has_function(session: bytes, name: str, /) -> bool: ...
def run_command_line(arguments: list[bytes], /) -> int | RecordRequest | WindowRequest: ...
