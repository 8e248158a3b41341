from moodline.cli import main

main(prog_name="moodline")
