#!lua name=loka
