use mvskit_results::{CaseId, read_published, read_scan_tags};

use super::*;

#[test]
fn every_form_of_one_table_gives_the_same_figures() {
    let forms = [
        "method,scan,metric,value\nA,24,chamfer_mm,0.34\nA,37,chamfer_mm,1.25\nB,24,overall,0.5\nB,37,CD,1\n",
        "\u{feff}Table 1: DTU;;;\r\n;;;\r\n\r\nMethod;Scan;Metric;Value\r\nA;24;cd;0,34\r\n;37;cd;1,250\r\n;;;\r\nB;24;cd;0,5\r\nB;37;cd;1\r\nFrom the paper;;;\r\n",
        "sep=,\n,Method,scan24,Scan 37,Mean\n,A,\"0,34\",\"1,25\",9\n,B,\"0,50\",1,9\n,Average,1,1,1\n",
        "Scan\tMethod\tAcc. (mm)\tComp. ↓\n24.0\tA\t0.34\t0.34\n37\tA \t1 mm\t1.5\nmean\tA\t9\t9\n24\tB\t0.25\t0.75\n37\tB\t1\t1\n",
        "| Method | 24 | 37 | 40 |\n|---|--:|--:|--:|\n| A | **0.34** | 1.25 | - |\n| B | 0.5 | **1.0** | n/a |\n",
    ];
    for form in forms {
        let comparison = compare(read_published("t.csv", form.as_bytes()).unwrap()).unwrap();
        assert_eq!(by_scan(&comparison), ["A † 0.34* 1.25 0.80", "B † 0.50 1.00* 0.75*"], "{form}");
    }
    let utf16: Vec<u8> = forms[1].encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(read_published("t.csv", &utf16), read_published("t.csv", forms[1].as_bytes()));
}

#[test]
fn a_title_gives_the_metric_of_the_table_below_it() {
    let read = |text: &str| read_published("t.csv", text.as_bytes()).unwrap();
    assert_eq!(read("Accuracy (mm)\nmethod,24\nA,0.25"), read("method,scan,accuracy\nA,24,0.25"));
    assert_eq!(read("Table 1: DTU\nmethod,24\nA,0.25"), read("method,scan,overall\nA,24,0.25"));
    for form in [
        "Accuracy (mm)\nmethod,24\nA,0.25\n\nTable 2: completeness, mm\nmethod,24\nA,0.75",
        "method,24\nAcc.\nWithout a comp. loss\nA,0.25\nCompleteness (mm)\nA,0.75",
    ] {
        assert_eq!(read(form), read("method,scan,accuracy,completeness\nA,24,0.25,0.75"), "{form}");
    }
}

#[test]
fn an_ambiguous_table_is_refused_at_its_line() {
    let faults = [
        ("method,24\r\n\r\nA,0,34", "line 3: it has 3 cells under a header of 2"),
        ("method,scan,value,source\nA,24,0,34", "line 2: the source is `34`, so a decimal comma"),
        ("method;24;37\nA;0.34;1,205", "line 2: `1,205` has `,` where line 2 has `.`"),
        ("method,24\nA,0.3\nA,0.4", "line 3: `A` has both 0.3 and 0.4"),
        ("method,24\nA,-0.3", "`-0.3` is not a distance"),
        ("method,24\nA,inf", "`inf` is not a distance"),
        ("method,24\nA,#DIV/0!", "`#DIV/0!` is not a distance"),
        ("method,scan,value\nA,Barn,0.3", "`Barn` is not a scan"),
        ("method,scan,metric,value\nA,24,chamfer_cm,0.3", "`chamfer_cm` is not a known metric"),
        ("method,24\n,0.3", "it names no method"),
        ("method,24,37*,Mean\nA,1,2,1.5", "column 3 holds figures, but `37*` is not a scan"),
        ("method,24,37,40,Mean\nA,1,2,1.5", "line 2: it ends before the column `Mean`"),
        ("|method|24|37|40|\n|A|1|2|", "line 2: it ends before the column `40`"),
        ("PSNR\nmethod,24\nA,30", "line 1: the title `PSNR` is not of a distance"),
        ("Accuracy and completeness\nmethod,24\nA,1", "names several metrics"),
        ("method,24\nA,1\nTable 1: accuracy", "line 3: `Table 1: accuracy` names a metric, but no title"),
        ("Accuracy\nmethod,24\nA,1\nTable 2\nmethod,24\nB,1", "no title gives that of line 6"),
        ("method,24\nA,1\n\nmethod,37\nA,2", "line 4: a second table begins"),
        ("method,24\n", "no figures"),
        ("x,y\n1,2", "no row names the columns"),
        ("", "no row names the columns"),
    ];
    for (text, words) in faults {
        assert_refused(read_published("t.csv", text.as_bytes()), words);
    }
    assert_refused(read_published("t.csv", b"method,24\nM\xfcller,1"), "not UTF-8");
}

#[test]
fn scans_are_tagged_by_column() {
    let tags = read_scan_tags("t.csv", b"My notes\n\nScan;type;texture\nscan24;house;\n37;tools;weak\n").unwrap();
    assert_eq!(tags["type"][&CaseId::Scan(24)], "house");
    assert_eq!(tags["texture"], [(CaseId::Scan(37), "weak".into())].into());
    assert_refused(read_scan_tags("t.csv", b"scan,type\n24,a\n24,b"), "line 3: scan 24 is both `a` and `b`");
}

#[mvskit_testdata::real_data_test]
fn the_means_of_published_scans_are_the_published_means() {
    let bytes = std::fs::read(mvskit_testdata::data_dir!().join("published_per_scan.csv")).unwrap();
    let comparison = compare(read_published("published.csv", &bytes).unwrap()).unwrap();
    let sizes: Vec<_> = comparison.sections.iter().map(|section| (section.rows.len(), section.cases.len())).collect();
    assert_eq!(sizes, [(8, 15), (1, 22)]);
    let row = comparison.sections[0].rows.iter().find(|row| row.label == "2DGS (paper) †").unwrap();
    assert!((row.mean["overall"] - 0.80).abs() < 0.005);
}
