from cyclewise.app.cli import main

main()
