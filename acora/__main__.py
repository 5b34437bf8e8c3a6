from acora.cli import main

main()
