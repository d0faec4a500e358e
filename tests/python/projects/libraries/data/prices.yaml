tea: 3
café: 4
