package main

import (
	"embed"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"

	"gopkg.in/yaml.v3"

	"github.com/sluice/sluice/tests/servers"
	"github.com/sluice/sluice/tests/workload"
)

// A contender is a program that runs a workload. It finds its place in the variables that trial.start sets.
type contender struct {
	name    string
	command func() ([]string, error) // prepares it
	jvm     bool                     // it needs a long run to warm up, and its offsets may trail its results
}

func (l *lab) configured(name string, config workload.Config) contender {
	return contender{name: name, command: func() ([]string, error) {
		path := l.file(".yaml")
		return []string{l.sluice, "run", path}, config.Write(path)
	}}
}

// inBloblang is the same binary and config, with stock processors in place of the rules.
func (l *lab) inBloblang(w workload.Workload, config workload.Config) contender {
	return contender{name: "Bloblang", command: func() ([]string, error) {
		config.Processors = nil
		if err := yaml.Unmarshal([]byte(w.Bloblang), &config.Processors); err != nil {
			return nil, err
		}
		return l.configured("", config).command()
	}}
}

func (l *lab) ceiling() contender {
	return contender{name: "franz-go copy", command: func() ([]string, error) {
		binary := filepath.Join(l.dir, "copy")
		return []string{binary}, servers.Run(exec.Command("go", "build", "-buildvcs=false", "-o", binary, "github.com/sluice/sluice/tests/bench/copy"))
	}}
}

func flink(name string, commitMillis int, rules string) contender {
	return peer(name, "Flink", fmt.Sprint(commitMillis), rules)
}

func streams(name string, commitMillis int) contender {
	return peer(name, "Streams", fmt.Sprint(commitMillis))
}

func peer(name, engine string, args ...string) contender {
	return contender{name: name, jvm: true, command: func() ([]string, error) {
		classPath, err := buildPeer(engine)
		return append([]string{"java", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-cp", classPath, engine + "Job"}, args...), err
	}}
}

//go:embed peers
var peers embed.FS

// buildPeer fetches an engine's libraries and compiles its job, unless the cache has them for exactly this code.
func buildPeer(engine string) (classPath string, err error) {
	pom, _ := peers.ReadFile("peers/pom.xml")
	home, err := servers.Cached(fmt.Sprintf("%s-%08x", engine, crc32.ChecksumIEEE(pom)), func(dir string) error { return servers.Maven(dir, pom, "-P", engine) })
	if err != nil {
		return "", err
	}
	libs := filepath.Join(home, "libs", "*")
	files, _ := fs.Glob(peers, "peers/*Rules.java")
	files = append(files, "peers/"+engine+"Job.java")
	sum := crc32.NewIEEE()
	for _, file := range files {
		text, _ := peers.ReadFile(file)
		_, _ = sum.Write(text)
	}
	classes, err := servers.Cached(fmt.Sprintf("%s-job-%08x", filepath.Base(home), sum.Sum32()), func(dir string) error {
		if err := os.CopyFS(dir, peers); err != nil {
			return err
		}
		javac := exec.Command("javac", append([]string{"-proc:none", "-encoding", "UTF-8", "-cp", libs, "-d", "."}, files...)...)
		javac.Dir = dir
		return servers.Run(javac)
	})
	return classes + ":" + libs, err
}
