from crowdabm.ui.cli import main

main()
