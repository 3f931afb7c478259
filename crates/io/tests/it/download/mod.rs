//! Downloads from a loopback server and from local archives. No test may leave `from` unset.

mod server;

use std::path::Path;

use mvskit_geometry::Silent;
use mvskit_io::download::{Dataset, DownloadOptions, DownloadReport, Part, Plan};
use mvskit_io::dtu::{Needs, ReferenceFiles, Split};
use mvskit_io::layout::Light;
use tempfile::{TempDir, tempdir};

use self::server::{Content, Server, noise, tar_gz, zip};
use crate::surface_files::assert_refused;

const SCAN_4: [&str; 6] = [
    "Points/stl/stl004_total.ply",
    "Rectified/scan4/rect_001_3_r5000.png",
    "Rectified/scan4/rect_050_3_r7000.png",
    "SampleSet/MVS Data/Calibration/cal18/pos_001.txt",
    "SampleSet/MVS Data/ObsMask/ObsMask4_10.mat",
    "SampleSet/MVS Data/ObsMask/Plane4.mat",
];

/// Scans 4, 7 and 44, with the images `gap` bytes into their archive.
fn dtu(gap: u64) -> [(&'static str, Content); 3] {
    let lights = |scan| (0..7).map(move |light| (scan, light));
    let images = [4, 7, 44].into_iter().flat_map(lights).flat_map(|(scan, light)| {
        [(1, 5000), (50, 7000)].map(|(at, radius)| format!("Rectified/scan{scan}/rect_{at:03}_{light}_r{radius}.png"))
    });
    let strays =
        ["Rectified/scan4/rect_001_max.png", "__MACOSX/Rectified/scan4/._rect_001_3_r5000.png"].map(Into::into);
    let masks = ["ObsMask4_10", "ObsMask7_10", "ObsMask44_10", "Plane4", "Plane44"];
    let masks = masks.map(|name| format!("SampleSet/MVS Data/ObsMask/{name}.mat"));
    [
        ("SampleSet.zip", zip(0, masks.into_iter().chain([SCAN_4[3].into()]))),
        ("Points.zip", zip(0, [4, 7, 44].map(|scan| format!("Points/stl/stl{scan:03}_total.ply")))),
        ("Rectified.zip", zip(gap, images.chain(strays))),
    ]
}

fn options(from: impl AsRef<Path>, scan: &str) -> DownloadOptions {
    let from = Some(from.as_ref().to_str().unwrap().into());
    DownloadOptions { from, scans: vec![scan.into()], retries: 1, ..DownloadOptions::default() }
}

fn run(dataset: Dataset, output: &TempDir, options: &DownloadOptions) -> Result<DownloadReport, String> {
    assert!(options.from.is_some());
    Plan::new(dataset, options)?.run(&output.path().join("my data"), &Silent).map_err(|error| error.to_string())
}

fn fetched(report: &DownloadReport) -> usize {
    report.archives.iter().map(|archive| archive.fetched.unwrap()).sum()
}

/// Every file that a download left, relative to its folder. Each must be whole, and none may be outside it.
fn files(output: &TempDir) -> Vec<String> {
    let (mut files, mut folders) = (Vec::new(), vec![output.path().to_owned()]);
    while let Some(folder) = folders.pop() {
        for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
            let name = path.strip_prefix(output.path().join("my data")).unwrap().to_str().unwrap().replace('\\', "/");
            if path.is_file() {
                assert!(std::fs::read(&path).unwrap() == noise(&name), "{name}");
                files.push(name);
            } else if name != ".mvskit-download" {
                folders.push(path);
            }
        }
    }
    files.sort();
    files
}

#[test]
fn only_the_needed_members_of_a_123_gb_archive_travel() {
    let (server, output) = (Server::new(dtu(123_000_000_000)), tempdir().unwrap());
    let options = options(format!("{}/moved/", server.url), "4");
    let planned = run(Dataset::Dtu, &output, &DownloadOptions { dry_run: true, ..options.clone() }).unwrap();
    assert_eq!(output.path().read_dir().unwrap().count(), 0);
    let directories = std::mem::take(&mut server.state().sent);

    let report = run(Dataset::Dtu, &output, &options).unwrap();
    assert_eq!(files(&output), SCAN_4);
    assert_eq!(report.archives, planned.archives);
    let members = server.state().sent - directories;
    assert!((100_000..110_000).contains(&members), "{members}");
    assert!(server.state().connections <= 5);
    assert!(!output.path().join("my data/.mvskit-download").exists());
    ReferenceFiles::locate(&output.path().join("my data"), 4, Needs { mask: true, plane: true }).unwrap();
    assert_eq!(fetched(&run(Dataset::Dtu, &output, &options).unwrap()), 0);
}

#[test]
fn lights_and_parts_choose_the_files() {
    let server = Server::new(dtu(0));
    let count = |scan, lights: &[Light], only: &[Part]| {
        let options = DownloadOptions { lights: lights.into(), only: only.into(), ..options(&server.url, scan) };
        run(Dataset::Dtu, &tempdir().unwrap(), &options).map(|report| fetched(&report))
    };
    assert_eq!(count("4", &[Light::Random, Light::Max], &[Part::Images]), Ok(1 + 14 + 1));
    assert_eq!(count("4,44", &[Light::Index(0), Light::Index(6)], &[Part::Images]), Ok(1 + 8));
    assert_eq!(count("7", &[], &[Part::Reference]), Ok(1 + 2), "scan 7 has no plane");
    assert_refused(count("4", &[], &[Part::Cleaned]), "Cleaned.zip: there is no such file");
}

#[test]
fn a_missing_member_is_named_before_anything_is_written() {
    let (server, output) = (Server::new(dtu(0)), tempdir().unwrap());
    let options = DownloadOptions { split: Some(Split::Idr), ..options(&server.url, "4") };
    assert_refused(run(Dataset::Dtu, &output, &options), "it has no SampleSet/MVS Data/ObsMask/ObsMask24_10.mat");
    assert_eq!(output.path().read_dir().unwrap().count(), 0);
}

#[test]
fn dropped_connections_carry_on_from_their_last_byte() {
    let (server, output) = (Server::new(dtu(0)), tempdir().unwrap());
    (server.state().drops_after, server.state().busy_for) = (Some(3001), 1);
    run(Dataset::Dtu, &output, &options(&server.url, "4")).unwrap();
    assert_eq!(files(&output), SCAN_4);
}

#[test]
fn a_second_run_takes_only_what_the_first_did_not() {
    let (server, output) = (Server::new(dtu(0)), tempdir().unwrap());
    let options = options(server.url.replace("//", "//name:secret@") + "?token=secret", "4");
    run(Dataset::Dtu, &output, &DownloadOptions { dry_run: true, ..options.clone() }).unwrap();
    let directories = std::mem::take(&mut server.state().sent);
    server.state().dies_after = Some(directories + 55_000);
    let error = run(Dataset::Dtu, &output, &options).unwrap_err();
    assert!(error.contains("again to resume") && !error.contains("secret"), "{error}");
    assert_eq!(files(&output), SCAN_4[3..]);
    server.state().dies_after = None;
    assert_eq!(fetched(&run(Dataset::Dtu, &output, &options).unwrap()), 3);
    assert_eq!(files(&output), SCAN_4);
}

#[test]
fn a_server_that_ignores_ranges_sends_each_archive_whole_but_only_once() {
    let (server, output) = (Server::new(dtu(0)), tempdir().unwrap());
    let options = options(&server.url, "4");
    (server.state().ignores_ranges, server.state().drops_after) = (true, Some(500_000));
    assert_refused(run(Dataset::Dtu, &output, &options), "Rectified.zip: the connection broke");
    server.state().drops_after = None;
    assert_eq!(fetched(&run(Dataset::Dtu, &output, &options).unwrap()), 2);
    assert_eq!(files(&output), SCAN_4);
    server.state().requests = 0;
    assert_eq!(fetched(&run(Dataset::Dtu, &output, &options).unwrap()), 0);
    assert_eq!(server.state().requests, 0);
}

#[test]
fn a_damaged_member_is_never_put_in_place() {
    let (server, output) = (Server::new(dtu(0)), tempdir().unwrap());
    let options = options(&server.url, "4");
    server.state().files.get_mut("/Points.zip").unwrap().bytes[10_000] ^= 1;
    assert_refused(run(Dataset::Dtu, &output, &options), "stl004_total.ply of http");
    assert_eq!(files(&output), SCAN_4[3..]);
    server.state().files.get_mut("/Points.zip").unwrap().bytes = b"<html>Sign in</html>".into();
    assert_refused(run(Dataset::Dtu, &output, &options), "Points.zip: the archive is damaged");
}

#[test]
fn a_file_of_the_users_own_is_replaced_only_on_request() {
    let (server, output) = (Server::new(dtu(0)), tempdir().unwrap());
    let (options, own) = (options(&server.url, "4"), output.path().join("my data").join(SCAN_4[5]));
    mvskit_io::write_atomically(&own, |out| std::io::Write::write_all(out, &noise("mine"))).unwrap();
    assert_refused(run(Dataset::Dtu, &output, &options), "Plane4.mat: it differs from the archive's copy");
    assert!(std::fs::read(&own).unwrap() == noise("mine"));
    run(Dataset::Dtu, &output, &DownloadOptions { replace: true, ..options }).unwrap();
    assert_eq!(files(&output), SCAN_4);
}

#[test]
fn paths_in_an_archive_never_decide_where_files_go() {
    let names = ["../stl004_total.ply", "../../notes.txt", "scan4/rect_../_3_r5000.png", "a\\CAL18\\POS_001.TXT"];
    let (server, output) = (Server::new([("odd.zip", zip(0, names))]), tempdir().unwrap());
    let report = run(Dataset::Dtu, &output, &options(format!("{}/odd.zip", server.url), "4")).unwrap();
    assert_eq!((fetched(&report), report.missing.len()), (2, 3));
    std::fs::remove_file(output.path().join("my data").join(SCAN_4[3])).unwrap();
    assert_eq!(files(&output), [SCAN_4[0]]);
}

#[cfg(unix)]
#[test]
fn a_link_out_of_the_folder_is_not_followed() {
    let server = Server::new(dtu(0));
    for link in ["Rectified", ".mvskit-download"] {
        let (output, elsewhere) = (tempdir().unwrap(), tempdir().unwrap());
        std::fs::create_dir(output.path().join("my data")).unwrap();
        std::os::unix::fs::symlink(elsewhere.path(), output.path().join("my data").join(link)).unwrap();
        assert_refused(run(Dataset::Dtu, &output, &options(&server.url, "4")), "leads out of the output folder");
        assert_eq!(elsewhere.path().read_dir().unwrap().count(), 0);
    }
}

#[test]
fn local_archives_serve_singly_or_as_a_folder() {
    let (archives, output) = (tempdir().unwrap(), tempdir().unwrap());
    for (name, content) in dtu(0) {
        std::fs::write(archives.path().join(name), content.bytes).unwrap();
    }
    let report = run(Dataset::Dtu, &output, &options(archives.path().join("Points.zip"), "4")).unwrap();
    assert_eq!((files(&output), report.missing.len()), (vec![SCAN_4[0].to_owned()], 4));
    assert_refused(run(Dataset::Dtu, &output, &options(archives.path().join("Points.zip"), "5")), "it has no");
    assert_eq!(fetched(&run(Dataset::Dtu, &output, &options(&archives, "4")).unwrap()), 5);
    assert_eq!(files(&output), SCAN_4);
}

#[test]
fn middlebury_takes_what_its_zips_lack_from_loose_files() {
    let loose = |path| (path, Content { gap: 0, bytes: noise(path) });
    let server = Server::new([
        (
            "HalfSize/zip-2views/Aloe-2views.zip",
            zip(0, ["disp1", "disp5", "view1", "view5"].map(|name| format!("Aloe/{name}.png"))),
        ),
        loose("HalfSize/Aloe/dmin.txt"),
        loose("HalfSize/Aloe/Illum3/Exp2/view1.png"),
        loose("HalfSize/Aloe/Illum3/Exp2/view5.png"),
    ]);
    for (lights, folder) in [(vec![], ""), (vec![Light::Index(3)], "Illum3/Exp2/")] {
        let output = tempdir().unwrap();
        let options = DownloadOptions { size: Some("half".into()), lights, ..options(&server.url, "aloe") };
        run(Dataset::Middlebury2006, &output, &options).unwrap();
        let mut expected = ["disp1.png", "disp5.png", "dmin.txt", "@view1.png", "@view5.png"]
            .map(|name| format!("HalfSize/Aloe/{}", name.replace('@', folder)));
        expected.sort();
        assert_eq!(files(&output), expected);
        assert_eq!(fetched(&run(Dataset::Middlebury2006, &output, &options).unwrap()), 0);
    }
}

fn mvs_synth() -> (Vec<String>, Server) {
    let frame = |sequence| {
        ["depths/0000.exr", "images/0000.png", "poses/0000.json"].map(|file| format!("GTAV_540/{sequence:04}/{file}"))
    };
    let link = "GTAV_540/0007/images/0001.png -> ../../../../notes.txt".to_owned();
    let names: Vec<String> = [6, 7, 8].into_iter().flat_map(frame).chain([link]).collect();
    (frame(7).into(), Server::new([("GTAV_540.tar.gz", tar_gz(&names))]))
}

#[test]
fn a_tarball_resumes_from_its_last_byte_in_a_later_run() {
    let ((expected, server), output) = (mvs_synth(), tempdir().unwrap());
    let options = options(&server.url, "7");
    server.state().dies_after = Some(100_000);
    assert_refused(run(Dataset::MvsSynth, &output, &options), "again to resume");
    server.state().dies_after = None;
    run(Dataset::MvsSynth, &output, &options).unwrap();
    assert_eq!(files(&output), expected);
    assert_eq!(fetched(&run(Dataset::MvsSynth, &output, &options).unwrap()), 0);
    let state = server.state();
    assert_eq!(state.sent, state.files["/GTAV_540.tar.gz"].bytes.len() + 2, "each byte once, and two probes");
}

#[test]
fn a_damaged_tarball_gives_no_files_and_is_not_kept() {
    let ((expected, server), output) = (mvs_synth(), tempdir().unwrap());
    let options = options(format!("{}/GTAV_540.tar.gz", server.url), "7");
    let flip = || server.state().files.get_mut("/GTAV_540.tar.gz").unwrap().bytes[90_000] ^= 1;
    flip();
    assert_refused(run(Dataset::MvsSynth, &output, &options), "the archive is damaged");
    assert!(files(&output).is_empty());
    flip();
    run(Dataset::MvsSynth, &output, &options).unwrap();
    assert_eq!(files(&output), expected);
}

#[test]
fn options_that_do_not_fit_the_data_set_are_refused() {
    let refused = |dataset, options, reason| assert_refused(Plan::new(dataset, &options), reason);
    let sized = |size: &str, options| DownloadOptions { size: Some(size.into()), ..options };
    refused(Dataset::Dtu, DownloadOptions { scans: vec![], ..options(".", "") }, "say which scans");
    refused(Dataset::Dtu, options(".", "80"), "not a DTU scan");
    refused(Dataset::Dtu, options("ftp://localhost", "1"), "http or https");
    refused(Dataset::Dtu, sized("half", options(".", "1")), "--size does not apply");
    refused(Dataset::Dtu, DownloadOptions { lights: vec![Light::Index(7)], ..options(".", "1") }, "from 0 to 6");
    refused(Dataset::Middlebury2006, options("Aloe-2views.zip", "Aloe"), "say with --size");
    refused(Dataset::Middlebury2006, sized("half", options(".", "Art")), "no scene \"Art\"");
    refused(Dataset::MvsSynth, options(".", "120"), "from 0 to 119");
    refused(Dataset::MvsSynth, sized("540", options("GTAV_720.tar.gz", "0")), "archive of size 720");
}
