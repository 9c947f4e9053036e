"""A psql session that remembers what it was told to do, so that it can be replayed."""

import subprocess

END = "-- end of answer"


class SqlError(Exception):
    def __init__(self, state: str, message: str) -> None:
        super().__init__(f"{state}: {message}")
        self.state = state


class Session:
    def __init__(self, database: str) -> None:
        self.script: list[str] = []
        self.psql = subprocess.Popen(
            ["psql", "-XqAt", "-v", "VERBOSITY=terse", database],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def ask(self, sql: str, data: str = "") -> list[list[str]]:
        """Runs one statement, or several joined by "\\;", and leaves it out of the script."""
        assert self.psql.stdin and self.psql.stdout
        self.psql.stdin.write(f"{sql};\n{data}\\echo {END} :SQLSTATE\n")
        self.psql.stdin.flush()
        lines: list[str] = []
        for line in self.psql.stdout:
            if line.startswith(END):
                state = line.split()[-1]
                if state != "00000":
                    raise SqlError(state, "".join(lines).strip())
                return [line.rstrip("\n").split("|") for line in lines]
            lines.append(line)
        raise SqlError("XX000", "the session ended: " + "".join(lines))

    def do(self, sql: str, data: str = "") -> None:
        self.script.append(f"{sql};\n{data}".rstrip())
        self.ask(sql, data)

    def close(self) -> None:
        self.psql.communicate()
