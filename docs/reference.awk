# Turns a public header, which is written for people, into one for Doxygen. Fails if a function has
# no comment.

FNR == 1 {
    sub(/^\/\*/, FILENAME ~ /\/rill\.h$/ ? "/** @mainpage\n" : "/** @file\n")
    print
    next
}

/^\/\* ---- .* ---- \*\/$/ {
    gsub(/^\/\* ---- | ---- \*\/$/, "")
    sub(/\. /, "\n")
    print (in_section++ ? "/** @} */\n" : "") "/** @name " $0 "\n@{ */"
    next
}
/^RILL_END_DECLS/ && in_section {
    print "/** @} */"
}

# A comment covers the declarations below it, up to a blank line.
/^\/\*\*/ {
    comment = ""
    in_comment = 1
}
in_comment {
    comment = comment $0 "\n"
    in_comment = !/\*\//
    is_fresh = 1
    print
    next
}
/^$/ || comment ~ /\\(end)?cond/ {
    comment = ""
}
/^RILL_API/ && comment == "" {
    print FILENAME ":" FNR ": this function has no comment" >"/dev/stderr"
    exit 1
}
/^(RILL_API|typedef|#define)/ && !is_fresh {
    printf "%s", comment
}
{
    is_fresh = 0
    print
}
