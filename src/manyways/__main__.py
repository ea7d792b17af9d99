from manyways.cli.main import main

main()
