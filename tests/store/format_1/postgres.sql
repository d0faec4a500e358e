-- Written by write.sh. The tokens' secrets open nothing but this store.
-- agent: tw_7405957ca61d3cbcdf1a58f901da68e929fc841eaff1b5d0a6b7916cc288e92f
-- approver: tw_e61d792b855a8fa0ce036d599057b582713c4c4f8b58f858beb7156fa8128f9f
-- revoked: tw_bd5dea5e40114dee8b27afc5e12103194848ff445259ef41ba9c54dee7034e62
CREATE TABLE allowances (
    scope text NOT NULL,
    approval text NOT NULL,
    approver text NOT NULL
);
CREATE TABLE approvals (
    id text NOT NULL,
    user_name text NOT NULL,
    fingerprint text NOT NULL,
    state text NOT NULL,
    open_until bigint NOT NULL,
    created bigint NOT NULL,
    yeses bigint NOT NULL,
    approval text NOT NULL
);
CREATE TABLE audit (
    seq bigint NOT NULL,
    line text NOT NULL
);
CREATE TABLE audit_tags (
    tag text NOT NULL COLLATE pg_catalog."C",
    block bigint NOT NULL
);
CREATE TABLE buckets (
    name text NOT NULL,
    used bigint NOT NULL
);
CREATE TABLE charges (
    counter text NOT NULL,
    at bigint NOT NULL,
    amount bigint NOT NULL
);
CREATE TABLE counters (
    name text NOT NULL,
    used bigint NOT NULL
);
CREATE TABLE effects (
    seq bigint NOT NULL,
    id text NOT NULL,
    session text NOT NULL,
    effect text NOT NULL,
    outcome text
);
CREATE TABLE headlines (
    session text NOT NULL,
    user_name text NOT NULL,
    updated bigint NOT NULL,
    headline text NOT NULL
);
CREATE TABLE running (
    id text NOT NULL,
    owner text NOT NULL,
    deadline bigint NOT NULL,
    bucket text,
    entry text NOT NULL
);
CREATE TABLE sessions (
    id text NOT NULL,
    user_name text NOT NULL,
    tainted bigint NOT NULL
);
CREATE TABLE settings (
    name text NOT NULL,
    content bytea NOT NULL
);
CREATE TABLE state (
    bucket text NOT NULL,
    name bytea NOT NULL,
    content bytea NOT NULL
);
CREATE TABLE store_format (
    version bigint NOT NULL
);
CREATE TABLE tokens (
    digest text NOT NULL,
    token text NOT NULL
);
CREATE TABLE transcripts (
    session text NOT NULL,
    "position" bigint NOT NULL,
    entry text NOT NULL
);
INSERT INTO allowances VALUES ('3fae1441b933210d8f61ea9c84e566836398de3cacc94b462f78d0349a3a7940', 'a-7dca8cd954cc', 'alice');
INSERT INTO approvals VALUES ('a-785e2bb56f64', 'alice', 'c0405e54595e3a14e8f91edc0a129a6c9d3dcc827c20f077fd9964d5e60f7f9b', 'pending', 1799080949905, 1799080948905, 0, '{"id":"a-785e2bb56f64","user":"alice","tool":"charge","arguments":{"order":"expired","amount":30},"risk":"high","session":"expired","ask":{"rule":null,"reason":"charge is high risk","quorums":[],"taint_only":false},"state":"pending","approved_by":[],"denial":null,"created":"2027-01-04T16:42:28.905756984Z","expires":"2027-01-04T16:42:29.905756984Z","fingerprint":"c0405e54595e3a14e8f91edc0a129a6c9d3dcc827c20f077fd9964d5e60f7f9b","session_scope":"d84e3b66381ae72e05f660f8de8ccb8daace938159017242f8459ac9e28bbcdf"}');
INSERT INTO approvals VALUES ('a-adeb1d1a0beb', 'alice', '620f1222c79a33d8f64802b64f4b5c8b18e0fe4bfc8dc9981b78011559b0c370', 'pending', 4952680949340, 1799080949340, 0, '{"id":"a-adeb1d1a0beb","user":"alice","tool":"charge","arguments":{"order":"pending","amount":30},"risk":"high","session":"pending","ask":{"rule":null,"reason":"charge is high risk","quorums":[],"taint_only":false},"state":"pending","approved_by":[],"denial":null,"created":"2027-01-04T16:42:29.340927336Z","expires":"2126-12-11T16:42:29.340927336Z","fingerprint":"620f1222c79a33d8f64802b64f4b5c8b18e0fe4bfc8dc9981b78011559b0c370","session_scope":"4b8a094095753f6342c1d85c62a37f936b9700606e61709615de33588386582d"}');
INSERT INTO approvals VALUES ('a-0d231b712a21', 'alice', '338165723ccaf8b72f1da8e14ba44fd69e48ed4a07770e03a4ea4a867a4a5ea3', 'pending', 4952680949428, 1799080949428, 1, '{"id":"a-0d231b712a21","user":"alice","tool":"charge","arguments":{"order":"half","amount":30},"risk":"high","session":"half","ask":{"rule":"pair","reason":"rule pair asks for approval, because args.order == ''half''","quorums":[{"approvers":["carol","dave"],"approvals":2}],"taint_only":false},"state":"pending","approved_by":["carol"],"denial":null,"created":"2027-01-04T16:42:29.428684813Z","expires":"2126-12-11T16:42:29.428684813Z","fingerprint":"338165723ccaf8b72f1da8e14ba44fd69e48ed4a07770e03a4ea4a867a4a5ea3","session_scope":"961915b6461f661fc63df4cd4ec12e78aea23b85b736c1d537df6d1fcfc85c44"}');
INSERT INTO approvals VALUES ('a-c0a4df065532', 'alice', '287271da925c7ffdd7dd9facf05d3f12755d398b695c122530cdf8ef56a8c75f', 'answered', 4952680949563, 1799080949563, 1, '{"id":"a-c0a4df065532","user":"alice","tool":"charge","arguments":{"order":"approved","amount":30},"risk":"high","session":"approved","ask":{"rule":null,"reason":"charge is high risk","quorums":[],"taint_only":false},"state":"approved","approved_by":["alice"],"denial":null,"created":"2027-01-04T16:42:29.563910849Z","expires":"2126-12-11T16:42:29.563910849Z","fingerprint":"287271da925c7ffdd7dd9facf05d3f12755d398b695c122530cdf8ef56a8c75f","session_scope":"ec8880dc5112390976e2c5d4c1b796c449de13c1048a49654ceb9386e5ddbe40"}');
INSERT INTO approvals VALUES ('a-df9ce54e66dc', 'alice', '6f2d7c270101c9e16e5cf76d3b344693a3c0e2d43a007fdc96b953d9cb9fb2c2', 'answered', 4952680949688, 1799080949688, 0, '{"id":"a-df9ce54e66dc","user":"alice","tool":"charge","arguments":{"order":"denied","amount":30},"risk":"high","session":"denied","ask":{"rule":null,"reason":"charge is high risk","quorums":[],"taint_only":false},"state":"denied","approved_by":[],"denial":"alice said no: too dear","created":"2027-01-04T16:42:29.688858753Z","expires":"2126-12-11T16:42:29.688858753Z","fingerprint":"6f2d7c270101c9e16e5cf76d3b344693a3c0e2d43a007fdc96b953d9cb9fb2c2","session_scope":"5cb70329afcc0508402f4eda7720a9af1ff989d7225cbd42a6b2291be2510878"}');
INSERT INTO approvals VALUES ('a-e1797d6a2ab7', 'alice', '8927e48158b262c6d301e960b22bbcab21a20e4ce81e133e55e1fb4a6a5eed5c', 'answered', 0, 1799080949819, 1, '{"id":"a-e1797d6a2ab7","user":"alice","tool":"charge","arguments":{"order":"spent","amount":30},"risk":"high","session":"spent","ask":{"rule":null,"reason":"charge is high risk","quorums":[],"taint_only":false},"state":"spent","approved_by":["alice"],"denial":null,"created":"2027-01-04T16:42:29.81942386Z","expires":"2126-12-11T16:42:29.81942386Z","fingerprint":"8927e48158b262c6d301e960b22bbcab21a20e4ce81e133e55e1fb4a6a5eed5c","session_scope":"a60ce2c4013d666be4d33a5265cbee62e9c1d49178ac29df02b1d203ca51ba78"}');
INSERT INTO approvals VALUES ('a-7dca8cd954cc', 'alice', '5745df329969916e3b755230c8036376d7a1207c258da40aa3b3bfa8ef253a2c', 'answered', 4952680950018, 1799080950018, 1, '{"id":"a-7dca8cd954cc","user":"alice","tool":"jot","arguments":{},"risk":"low","session":"spent","ask":{"rule":null,"reason":"jot is low risk, and the session may have read untrusted text","quorums":[],"taint_only":true},"state":"approved","approved_by":["alice"],"denial":null,"created":"2027-01-04T16:42:30.018500435Z","expires":"2126-12-11T16:42:30.018500435Z","fingerprint":"5745df329969916e3b755230c8036376d7a1207c258da40aa3b3bfa8ef253a2c","session_scope":"3fae1441b933210d8f61ea9c84e566836398de3cacc94b462f78d0349a3a7940"}');
INSERT INTO approvals VALUES ('a-413317895425', 'alice', '340f9c6d87740b63d5759d3fdf454ef0eb7ba8f02fe5ae574dccb3d7b99a492f', 'pending', 4952680950135, 1799080950135, 0, '{"id":"a-413317895425","user":"alice","tool":"charge","arguments":{"order":"run","amount":1},"risk":"high","session":"s-e6e61b9c5848","ask":{"rule":null,"reason":"charge is high risk","quorums":[],"taint_only":false},"state":"pending","approved_by":[],"denial":null,"created":"2027-01-04T16:42:30.135095496Z","expires":"2126-12-11T16:42:30.135095496Z","fingerprint":"340f9c6d87740b63d5759d3fdf454ef0eb7ba8f02fe5ae574dccb3d7b99a492f","session_scope":"e1c2b968cb97d1ff188fa80299e277593e7855b92097a6816d376f54bd5f1e03"}');
INSERT INTO audit VALUES (1, '{"seq":1,"time":"2027-01-04T16:42:28.911Z","event":"call","user":"alice","session":"expired","tool":"charge","status":"pending","arguments":{"order":"expired","amount":30},"call":"c-181df56c628b05bfd2c0c1e6","version":"0.0.0","digest":"8c79ab0c54dd1c37688ebe2aaddb25945dfa5f4ee2a458beac481794e90b6fc4","risk":"high","decision":"ask","approval":"a-785e2bb56f64","result":"pending: charge is high risk. The call has not run, and waits as a-785e2bb56f64 for a yes from one person.","prev":"0000000000000000000000000000000000000000000000000000000000000000","hash":"908ebdbab65199653c88979e18b9a46626627cae98e70bf37efb5ed2cdd1760b"}');
INSERT INTO audit VALUES (2, '{"seq":2,"time":"2027-01-04T16:42:28.963Z","event":"call","user":"alice","session":"s-a28d4fb99907","tool":"count","status":"started","arguments":{},"call":"c-2ee81600be4ba3778dc86e31","version":"1.0.0","digest":"3387e24622d59af91796fd572c478376f2d201fa95d3f49a8bd1cde100bc2c31","risk":"low","decision":"allow","prev":"908ebdbab65199653c88979e18b9a46626627cae98e70bf37efb5ed2cdd1760b","hash":"eb6443c906ae2d60cfa21292fd28a9649b5e9a6e71127bb2f583d319eb84b78f"}');
INSERT INTO audit VALUES (3, '{"seq":3,"time":"2027-01-04T16:42:28.997Z","event":"call","user":"alice","session":"s-a28d4fb99907","tool":"count","status":"ok","arguments":{},"call":"c-2ee81600be4ba3778dc86e31","version":"1.0.0","digest":"3387e24622d59af91796fd572c478376f2d201fa95d3f49a8bd1cde100bc2c31","risk":"low","decision":"allow","result":"1","fuel":5908,"duration_us":23120,"prev":"eb6443c906ae2d60cfa21292fd28a9649b5e9a6e71127bb2f583d319eb84b78f","hash":"a2d0fcb14c7249a406e8a04723f166d9736b5efccdd05c10d029cf8293154889"}');
INSERT INTO audit VALUES (4, '{"seq":4,"time":"2027-01-04T16:42:29.051Z","event":"call","user":"alice","session":"s-412951a6ddb9","tool":"count","status":"started","arguments":{},"call":"c-650c71ca27f91a770a327705","version":"1.0.0","digest":"3387e24622d59af91796fd572c478376f2d201fa95d3f49a8bd1cde100bc2c31","risk":"low","decision":"allow","prev":"a2d0fcb14c7249a406e8a04723f166d9736b5efccdd05c10d029cf8293154889","hash":"d97f263e1390ba2101eb6dec36113d3fab3ac459816fd639b2f3c19cb8bda473"}');
INSERT INTO audit VALUES (5, '{"seq":5,"time":"2027-01-04T16:42:29.085Z","event":"call","user":"alice","session":"s-412951a6ddb9","tool":"count","status":"ok","arguments":{},"call":"c-650c71ca27f91a770a327705","version":"1.0.0","digest":"3387e24622d59af91796fd572c478376f2d201fa95d3f49a8bd1cde100bc2c31","risk":"low","decision":"allow","result":"2","fuel":6576,"duration_us":23593,"prev":"d97f263e1390ba2101eb6dec36113d3fab3ac459816fd639b2f3c19cb8bda473","hash":"b3052e39642c8ca1cc4de2635cfae2d2040f2630b98c78f255d614dd1c70c81d"}');
INSERT INTO audit VALUES (6, '{"seq":6,"time":"2027-01-04T16:42:29.132Z","event":"token","user":"alice","session":"","tool":"","status":"created","arguments":{"id":"t-20a798d0de","name":"bob","approver":false,"created":"2027-01-04T16:42:29.132050724Z"},"prev":"b3052e39642c8ca1cc4de2635cfae2d2040f2630b98c78f255d614dd1c70c81d","hash":"6a1afcbd7bc3932fdaf3e46bcb388ace89e35b9226273acd65532e7fe34704dc"}');
INSERT INTO audit VALUES (7, '{"seq":7,"time":"2027-01-04T16:42:29.173Z","event":"token","user":"alice","session":"","tool":"","status":"created","arguments":{"id":"t-505e6c76a1","name":"carol","approver":true,"created":"2027-01-04T16:42:29.173402074Z"},"prev":"6a1afcbd7bc3932fdaf3e46bcb388ace89e35b9226273acd65532e7fe34704dc","hash":"05a88c18fa52824b5327740cddbafcc32854bff14ef747018416787ed8fdc5bf"}');
INSERT INTO audit VALUES (8, '{"seq":8,"time":"2027-01-04T16:42:29.215Z","event":"token","user":"alice","session":"","tool":"","status":"created","arguments":{"id":"t-d220e0f354","name":"eve","approver":false,"created":"2027-01-04T16:42:29.215889343Z"},"prev":"05a88c18fa52824b5327740cddbafcc32854bff14ef747018416787ed8fdc5bf","hash":"dcc42cb2e6e6efc699cfcb588194ff26a18476c308ab624d5ddd3c056a667911"}');
INSERT INTO audit VALUES (9, '{"seq":9,"time":"2027-01-04T16:42:29.255Z","event":"token","user":"alice","session":"","tool":"","status":"revoked","arguments":{"id":"t-d220e0f354","name":"eve","approver":false,"created":"2027-01-04T16:42:29.215889343Z"},"prev":"dcc42cb2e6e6efc699cfcb588194ff26a18476c308ab624d5ddd3c056a667911","hash":"488cc40059e3789ea1d48561519c7c3295e20d9a61c1db2826cb0e395d5910cf"}');
INSERT INTO audit VALUES (10, '{"seq":10,"time":"2027-01-04T16:42:29.346Z","event":"call","user":"alice","session":"pending","tool":"charge","status":"pending","arguments":{"order":"pending","amount":30},"call":"c-951a52d701c935fcfbab7a60","version":"0.0.0","digest":"8c79ab0c54dd1c37688ebe2aaddb25945dfa5f4ee2a458beac481794e90b6fc4","risk":"high","decision":"ask","approval":"a-adeb1d1a0beb","result":"pending: charge is high risk. The call has not run, and waits as a-adeb1d1a0beb for a yes from one person.","prev":"488cc40059e3789ea1d48561519c7c3295e20d9a61c1db2826cb0e395d5910cf","hash":"bca739521f01f0c8393794b88dfe8f12dfcfa39a70257be98ddd15ca3d43ccde"}');
INSERT INTO audit VALUES (11, '{"seq":11,"time":"2027-01-04T16:42:29.434Z","event":"call","user":"alice","session":"half","tool":"charge","status":"pending","arguments":{"order":"half","amount":30},"call":"c-e7924b46b77a8550f9ac4760","version":"0.0.0","digest":"8c79ab0c54dd1c37688ebe2aaddb25945dfa5f4ee2a458beac481794e90b6fc4","risk":"high","decision":"ask","rule":"pair","approval":"a-0d231b712a21","result":"pending: rule pair asks for approval, because args.order == ''half''. The call has not run, and waits as a-0d231b712a21 for a yes from 2 of carol, dave.","prev":"bca739521f01f0c8393794b88dfe8f12dfcfa39a70257be98ddd15ca3d43ccde","hash":"0af13ccd50f3f1546bdb04625fdde1f090fec13f40003c928e6391f44d48ac24"}');
INSERT INTO audit VALUES (12, '{"seq":12,"time":"2027-01-04T16:42:29.484Z","event":"approval","user":"alice","session":"half","tool":"charge","status":"approved","arguments":{"order":"half","amount":30},"rule":"pair","approval":"a-0d231b712a21","approvers":["carol"],"prev":"0af13ccd50f3f1546bdb04625fdde1f090fec13f40003c928e6391f44d48ac24","hash":"f3946b83dbb207efafd0ff26ef1f6b4e6b2fc83ba32c59301d84b776b6ce1040"}');
INSERT INTO audit VALUES (13, '{"seq":13,"time":"2027-01-04T16:42:29.570Z","event":"call","user":"alice","session":"approved","tool":"charge","status":"pending","arguments":{"order":"approved","amount":30},"call":"c-902603a3e4bd20bc7ca6de96","version":"0.0.0","digest":"8c79ab0c54dd1c37688ebe2aaddb25945dfa5f4ee2a458beac481794e90b6fc4","risk":"high","decision":"ask","approval":"a-c0a4df065532","result":"pending: charge is high risk. The call has not run, and waits as a-c0a4df065532 for a yes from one person.","prev":"f3946b83dbb207efafd0ff26ef1f6b4e6b2fc83ba32c59301d84b776b6ce1040","hash":"eef3d777672b5fb62ab79d2e82b66a5c45ef1c6b4ea159d261586d5d84d4d093"}');
INSERT INTO audit VALUES (14, '{"seq":14,"time":"2027-01-04T16:42:29.614Z","event":"approval","user":"alice","session":"approved","tool":"charge","status":"approved","arguments":{"order":"approved","amount":30},"approval":"a-c0a4df065532","approvers":["alice"],"prev":"eef3d777672b5fb62ab79d2e82b66a5c45ef1c6b4ea159d261586d5d84d4d093","hash":"d8d8fe3df8f825e2c32c675979b34f2ba05bb70447f61d10798d9d379a8db568"}');
INSERT INTO audit VALUES (15, '{"seq":15,"time":"2027-01-04T16:42:29.694Z","event":"call","user":"alice","session":"denied","tool":"charge","status":"pending","arguments":{"order":"denied","amount":30},"call":"c-cceec5b9d2d9e9d4319bc73a","version":"0.0.0","digest":"8c79ab0c54dd1c37688ebe2aaddb25945dfa5f4ee2a458beac481794e90b6fc4","risk":"high","decision":"ask","approval":"a-df9ce54e66dc","result":"pending: charge is high risk. The call has not run, and waits as a-df9ce54e66dc for a yes from one person.","prev":"d8d8fe3df8f825e2c32c675979b34f2ba05bb70447f61d10798d9d379a8db568","hash":"e33b93190891e64f653034c96db0e8024c30e324ccd311c4114568c2d36d2c65"}');
INSERT INTO audit VALUES (16, '{"seq":16,"time":"2027-01-04T16:42:29.738Z","event":"approval","user":"alice","session":"denied","tool":"charge","status":"rejected","arguments":{"order":"denied","amount":30},"approval":"a-df9ce54e66dc","approvers":["alice"],"result":"too dear","prev":"e33b93190891e64f653034c96db0e8024c30e324ccd311c4114568c2d36d2c65","hash":"7cd9e5cdf72fb10ef5685f4a945781c28b27f2eaa9e2a965f62227892690c559"}');
INSERT INTO audit VALUES (17, '{"seq":17,"time":"2027-01-04T16:42:29.826Z","event":"call","user":"alice","session":"spent","tool":"charge","status":"pending","arguments":{"order":"spent","amount":30},"call":"c-b379abf5921614af886ed651","version":"0.0.0","digest":"8c79ab0c54dd1c37688ebe2aaddb25945dfa5f4ee2a458beac481794e90b6fc4","risk":"high","decision":"ask","approval":"a-e1797d6a2ab7","result":"pending: charge is high risk. The call has not run, and waits as a-e1797d6a2ab7 for a yes from one person.","prev":"7cd9e5cdf72fb10ef5685f4a945781c28b27f2eaa9e2a965f62227892690c559","hash":"61bda4ad5185106789662f4858fcdc5ac7842a99599e01ea6d50e5e437f8bd6a"}');
INSERT INTO audit VALUES (18, '{"seq":18,"time":"2027-01-04T16:42:29.876Z","event":"approval","user":"alice","session":"spent","tool":"charge","status":"approved","arguments":{"order":"spent","amount":30},"approval":"a-e1797d6a2ab7","approvers":["alice"],"prev":"61bda4ad5185106789662f4858fcdc5ac7842a99599e01ea6d50e5e437f8bd6a","hash":"a75ba7c7f64d9783a700b4b57f1666330015abb2eb3442a3137724d0ed634d1d"}');
INSERT INTO audit VALUES (19, '{"seq":19,"time":"2027-01-04T16:42:29.933Z","event":"call","user":"alice","session":"spent","tool":"charge","status":"started","arguments":{"order":"spent","amount":30},"call":"c-2468220885d7a91b4ce17547","version":"0.0.0","digest":"8c79ab0c54dd1c37688ebe2aaddb25945dfa5f4ee2a458beac481794e90b6fc4","risk":"high","decision":"ask","approval":"a-e1797d6a2ab7","approvers":["alice"],"prev":"a75ba7c7f64d9783a700b4b57f1666330015abb2eb3442a3137724d0ed634d1d","hash":"ce2522ee781c0e7bfda634c454523bbad554681a6b8f2af6a1dcc526442143d1"}');
INSERT INTO audit VALUES (20, '{"seq":20,"time":"2027-01-04T16:42:29.944Z","event":"call","user":"alice","session":"spent","tool":"charge","status":"ok","arguments":{"order":"spent","amount":30},"call":"c-2468220885d7a91b4ce17547","version":"0.0.0","digest":"8c79ab0c54dd1c37688ebe2aaddb25945dfa5f4ee2a458beac481794e90b6fc4","risk":"high","decision":"ask","approval":"a-e1797d6a2ab7","approvers":["alice"],"result":"[{\"name\":\"charge\",\"description\":\"A test.\",\"input_schema\":{\"type\":\"object\"},\"risk\":\"high\"},{\"name\":\"jot\",\"description\":\"A test.\",\"input_schema\":{\"type\":\"object\"},\"risk\":\"low\"},{\"name\":\"refund\",\"description\":\"A test.\",\"input_schema\":{\"type\":\"object\"},\"risk\":\"low\"}]","fuel":13351,"duration_us":904,"prev":"ce2522ee781c0e7bfda634c454523bbad554681a6b8f2af6a1dcc526442143d1","hash":"37f7ddfd431b0dac61d193e5a362fcb975874082c90587d388e63466cb4857a0"}');
INSERT INTO audit VALUES (21, '{"seq":21,"time":"2027-01-04T16:42:30.024Z","event":"call","user":"alice","session":"spent","tool":"jot","status":"pending","arguments":{},"call":"c-6b5218cbbc0ce2a0f8f8906a","version":"0.0.0","digest":"8c79ab0c54dd1c37688ebe2aaddb25945dfa5f4ee2a458beac481794e90b6fc4","risk":"low","decision":"ask","approval":"a-7dca8cd954cc","result":"pending: jot is low risk, and the session may have read untrusted text. The call has not run, and waits as a-7dca8cd954cc for a yes from one person.","prev":"37f7ddfd431b0dac61d193e5a362fcb975874082c90587d388e63466cb4857a0","hash":"d735f779180ca0e12400615874dea30f41135206489feb57aafd6e4897cf4ba7"}');
INSERT INTO audit VALUES (22, '{"seq":22,"time":"2027-01-04T16:42:30.066Z","event":"approval","user":"alice","session":"spent","tool":"jot","status":"approved","arguments":{},"approval":"a-7dca8cd954cc","approvers":["alice"],"result":"for the session","prev":"d735f779180ca0e12400615874dea30f41135206489feb57aafd6e4897cf4ba7","hash":"6e765461309decbaf619888058a6ee584bdcc3a8df03c588ad32c36ba78e7e6a"}');
INSERT INTO audit VALUES (23, '{"seq":23,"time":"2027-01-04T16:42:30.140Z","event":"call","user":"alice","session":"s-e6e61b9c5848","tool":"charge","status":"pending","arguments":{"order":"run","amount":1},"call":"c-451341d2a8b8d15c688b5e51","version":"0.0.0","digest":"8c79ab0c54dd1c37688ebe2aaddb25945dfa5f4ee2a458beac481794e90b6fc4","risk":"high","decision":"ask","approval":"a-413317895425","result":"pending: charge is high risk. The call has not run, and waits as a-413317895425 for a yes from one person.","prev":"6e765461309decbaf619888058a6ee584bdcc3a8df03c588ad32c36ba78e7e6a","hash":"d55f4e8f92078d3bd6dbfd4a9435c93ce5c3ba69fe5e75c3211feaf30b162c61"}');
INSERT INTO audit_tags VALUES ('user:alice', 0);
INSERT INTO audit_tags VALUES ('tool:charge', 0);
INSERT INTO audit_tags VALUES ('session:expired', 0);
INSERT INTO audit_tags VALUES ('status:pending', 0);
INSERT INTO audit_tags VALUES ('hour:000499744', 0);
INSERT INTO audit_tags VALUES ('tool:count', 0);
INSERT INTO audit_tags VALUES ('session:s-a28d4fb99907', 0);
INSERT INTO audit_tags VALUES ('status:started', 0);
INSERT INTO audit_tags VALUES ('status:ok', 0);
INSERT INTO audit_tags VALUES ('session:s-412951a6ddb9', 0);
INSERT INTO audit_tags VALUES ('tool:', 0);
INSERT INTO audit_tags VALUES ('session:', 0);
INSERT INTO audit_tags VALUES ('status:created', 0);
INSERT INTO audit_tags VALUES ('status:revoked', 0);
INSERT INTO audit_tags VALUES ('session:pending', 0);
INSERT INTO audit_tags VALUES ('session:half', 0);
INSERT INTO audit_tags VALUES ('status:approved', 0);
INSERT INTO audit_tags VALUES ('session:approved', 0);
INSERT INTO audit_tags VALUES ('session:denied', 0);
INSERT INTO audit_tags VALUES ('status:rejected', 0);
INSERT INTO audit_tags VALUES ('session:spent', 0);
INSERT INTO audit_tags VALUES ('tool:jot', 0);
INSERT INTO audit_tags VALUES ('session:s-e6e61b9c5848', 0);
INSERT INTO buckets VALUES ('ledger/', 38);
INSERT INTO charges VALUES ('09433405cc0c7a5f376fd196dda63e95bb22db34d9a1a07bf699391c7707cfd7', 1799080948963, 1);
INSERT INTO charges VALUES ('09433405cc0c7a5f376fd196dda63e95bb22db34d9a1a07bf699391c7707cfd7', 1799080949051, 1);
INSERT INTO charges VALUES ('3d6c80c659d952756e86061281313e3c1bfb2e412841d3320bf9d03c5253ba6e', 1799080949933, 1);
INSERT INTO counters VALUES ('09433405cc0c7a5f376fd196dda63e95bb22db34d9a1a07bf699391c7707cfd7', 2);
INSERT INTO counters VALUES ('3d6c80c659d952756e86061281313e3c1bfb2e412841d3320bf9d03c5253ba6e', 1);
INSERT INTO counters VALUES ('581aedf6775f073d30af4c7968f387566d1d236b65b50ec85dcdafe11aa6dcf4', 30000000);
INSERT INTO effects VALUES (2, 'c-2ee81600be4ba3778dc86e31', 's-a28d4fb99907', '{"call":"c-2ee81600be4ba3778dc86e31","parent":null,"user":"alice","groups":[],"tool":"count","arguments":{},"compensates":false}', '{"call_id":"c-2ee81600be4ba3778dc86e31","status":"ok","content":[{"text":"1"}],"structured":null,"limit":null,"approval":null,"failure":null,"decision":null,"rule":null,"usage":{"fuel":5908,"time":{"secs":0,"nanos":23120464},"disk":0,"requests":0},"cached":false,"hints":[],"logs":[]}');
INSERT INTO effects VALUES (4, 'c-650c71ca27f91a770a327705', 's-412951a6ddb9', '{"call":"c-650c71ca27f91a770a327705","parent":null,"user":"alice","groups":[],"tool":"count","arguments":{},"compensates":false}', '{"call_id":"c-650c71ca27f91a770a327705","status":"ok","content":[{"text":"2"}],"structured":null,"limit":null,"approval":null,"failure":null,"decision":null,"rule":null,"usage":{"fuel":6576,"time":{"secs":0,"nanos":23593651},"disk":0,"requests":0},"cached":false,"hints":[],"logs":[]}');
INSERT INTO effects VALUES (19, 'c-2468220885d7a91b4ce17547', 'spent', '{"call":"c-2468220885d7a91b4ce17547","parent":null,"user":"alice","groups":[],"tool":"charge","arguments":{"order":"spent","amount":30},"compensates":false}', '{"call_id":"c-2468220885d7a91b4ce17547","status":"ok","content":[{"text":"[{\"name\":\"charge\",\"description\":\"A test.\",\"input_schema\":{\"type\":\"object\"},\"risk\":\"high\"},{\"name\":\"jot\",\"description\":\"A test.\",\"input_schema\":{\"type\":\"object\"},\"risk\":\"low\"},{\"name\":\"refund\",\"description\":\"A test.\",\"input_schema\":{\"type\":\"object\"},\"risk\":\"low\"}]"}],"structured":null,"limit":null,"approval":null,"failure":null,"decision":null,"rule":null,"usage":{"fuel":13351,"time":{"secs":0,"nanos":904927},"disk":0,"requests":0},"cached":false,"hints":[],"logs":[]}');
INSERT INTO headlines VALUES ('s-e6e61b9c5848', 'alice', 1799080950142, '{"session":"s-e6e61b9c5848","user":"alice","time":"2027-01-04T16:42:30.142513827Z","status":"pending","task":"Charge it."}');
INSERT INTO sessions VALUES ('expired', 'alice', 0);
INSERT INTO sessions VALUES ('s-a28d4fb99907', 'alice', 1);
INSERT INTO sessions VALUES ('s-412951a6ddb9', 'alice', 1);
INSERT INTO sessions VALUES ('pending', 'alice', 0);
INSERT INTO sessions VALUES ('half', 'alice', 0);
INSERT INTO sessions VALUES ('approved', 'alice', 0);
INSERT INTO sessions VALUES ('denied', 'alice', 0);
INSERT INTO sessions VALUES ('spent', 'alice', 1);
INSERT INTO sessions VALUES ('s-e6e61b9c5848', 'alice', 0);
INSERT INTO state VALUES ('ledger/', '\x636f756e74', '\x32');
INSERT INTO store_format VALUES (1);
INSERT INTO tokens VALUES ('0392fa4088cea3398a8edc5546bca58d654a7ed2a873d0f3b4fd21ede42f1a4d', '{"id":"t-20a798d0de","name":"bob","approver":false,"created":"2027-01-04T16:42:29.132050724Z"}');
INSERT INTO tokens VALUES ('c4851856736defef8ceae6a8f422e9d57e10547847eebd5c1e384f4fa7c63628', '{"id":"t-505e6c76a1","name":"carol","approver":true,"created":"2027-01-04T16:42:29.173402074Z"}');
INSERT INTO transcripts VALUES ('s-e6e61b9c5848', 0, '{"elapsed":{"secs":0,"nanos":0},"entry":{"type":"settings","model":"script:/tmp/tmp.JjlMTkqBRd/script.json","base_url":null,"address":null,"tool_calls":null,"system":null,"folders":{"read":[],"write":[]},"narrowings":[]}}');
INSERT INTO transcripts VALUES ('s-e6e61b9c5848', 1, '{"elapsed":{"secs":0,"nanos":0},"entry":{"type":"task","text":"Charge it."}}');
INSERT INTO transcripts VALUES ('s-e6e61b9c5848', 2, '{"elapsed":{"secs":0,"nanos":135094},"entry":{"type":"reply","text":"","calls":[{"tool":"charge","arguments":{"order":"run","amount":1}}],"stop":"finished","tokens":0}}');
INSERT INTO transcripts VALUES ('s-e6e61b9c5848', 3, '{"elapsed":{"secs":0,"nanos":9168863},"entry":{"type":"end","status":"pending","reason":"waiting for a yes to a-413317895425"}}');
ALTER TABLE ONLY allowances
    ADD CONSTRAINT allowances_pkey PRIMARY KEY (scope);
ALTER TABLE ONLY approvals
    ADD CONSTRAINT approvals_pkey PRIMARY KEY (id);
ALTER TABLE ONLY audit
    ADD CONSTRAINT audit_pkey PRIMARY KEY (seq);
ALTER TABLE ONLY audit_tags
    ADD CONSTRAINT audit_tags_pkey PRIMARY KEY (tag, block);
ALTER TABLE ONLY buckets
    ADD CONSTRAINT buckets_pkey PRIMARY KEY (name);
ALTER TABLE ONLY charges
    ADD CONSTRAINT charges_pkey PRIMARY KEY (counter, at);
ALTER TABLE ONLY counters
    ADD CONSTRAINT counters_pkey PRIMARY KEY (name);
ALTER TABLE ONLY effects
    ADD CONSTRAINT effects_id_key UNIQUE (id);
ALTER TABLE ONLY effects
    ADD CONSTRAINT effects_pkey PRIMARY KEY (seq);
ALTER TABLE ONLY headlines
    ADD CONSTRAINT headlines_pkey PRIMARY KEY (session);
ALTER TABLE ONLY running
    ADD CONSTRAINT running_pkey PRIMARY KEY (id);
ALTER TABLE ONLY sessions
    ADD CONSTRAINT sessions_pkey PRIMARY KEY (id);
ALTER TABLE ONLY settings
    ADD CONSTRAINT settings_pkey PRIMARY KEY (name);
ALTER TABLE ONLY state
    ADD CONSTRAINT state_pkey PRIMARY KEY (bucket, name);
ALTER TABLE ONLY tokens
    ADD CONSTRAINT tokens_pkey PRIMARY KEY (digest);
ALTER TABLE ONLY transcripts
    ADD CONSTRAINT transcripts_pkey PRIMARY KEY (session, "position");
CREATE INDEX approvals_by_expiry ON approvals USING btree (open_until);
CREATE INDEX approvals_by_user ON approvals USING btree (user_name, open_until);
CREATE INDEX effects_by_session ON effects USING btree (session, seq);
CREATE INDEX headlines_by_time ON headlines USING btree (updated);
CREATE INDEX headlines_by_user ON headlines USING btree (user_name, updated);
