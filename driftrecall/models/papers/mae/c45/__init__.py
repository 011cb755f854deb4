"""C4.5 (Quinlan 1993, release 8) over sparse records, with the defaults of Weka's J48.

A number is cut in two, a categorical field splits into one branch a value, and a word or a tag is
present or absent. A record that lacks a tested number or field goes down every branch in part.
"""
