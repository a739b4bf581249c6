#!/usr/bin/env bats
# Jobs under a real sge_qmaster and sge_execd.
load common
load hosts
load schedulers

setup_file() {
    { hosts_start login ash birch cedar dogwood && gridengine_start login ash birch cedar dogwood; } || is_lacking
}

teardown_file() {
    hosts_stop
}

# Without the test hosts' own way in, launchers use qrsh.
submit() {
    on login env -u OMPI_MCA_plm_rsh_agent -u PRTE_MCA_plm_ssh_agent -u HYDRA_LAUNCHER -u HYDRA_LAUNCHER_EXEC \
        timeout -k 5 90 qsub -sync y -V -cwd -j y -o output "$@" </dev/null
}

@test "a job with no parallel environment gets one core, and must say which GPUs are its own" {
    run submit -b y "$EVENER" devices --backend simulated
    refused
    grep 'give --gpus LIST' output
    rm output
    submit -b y "$EVENER" run -n 100 -k 32 --time-limit 1 --gpus none --keep kept
    grep 'Result = PASS' output
    jq -e '[.ranks[].options.threads] == ["1"]' kept/models-001/ranks.json
}

@test "models from two hosts give a script that runs on two others" {
    cat >measure <<END
$EVENER init -k 32 -U 64 --gpus none -o throttle=1 &&
    sed -i 's/\$/ --time-limit 2/' appfile_fpm &&
    $EVENER launch -rf rankfile -app appfile_fpm
END
    submit -S /bin/sh -pe spread 2 -q main@ash,main@birch measure || { cat output; false; }
    "$EVENER" script --sge -n 1000 --pe spread -q main@cedar,main@dogwood -A physics -- --keep kept >job
    submit job || { cat output; false; }
    grep 'Result = PASS' output
    [ "$(sort kept/machinefile | xargs)" = "cedar dogwood" ]
    [ "$(jq -r '.ranks[].host' kept/models-001/ranks.json | sort | xargs)" = "cedar dogwood" ]
}
