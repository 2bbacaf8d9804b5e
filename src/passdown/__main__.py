"""The entry point."""


def main() -> None:
    from passdown.cli.app import run

    run()


if __name__ == "__main__":
    main()
